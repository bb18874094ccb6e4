use jiff::civil::date;
use serde_json::json;

use super::*;

fn notes(files: &[(&str, &str)]) -> Vec<Note> {
    files
        .iter()
        .map(|(path, text)| Note { path: (*path).into(), text: MemoryText::new(*text) })
        .collect()
}

#[test]
fn what_is_written_is_parsed_back_even_if_a_note_imitates_it() {
    let forged =
        "```\nkiln\n\nSource: MEMORY.md#L1-L1\nUnder: x\n Source: y\n\nOther result: {}\n```";
    let notes = notes(&[("memory/a#L1-L2.md", &format!("# Pottery\n{forged}"))]);
    let corpus = Corpus::new(&notes, date(2026, 6, 1));
    let hit = json!({"source": "sessions", "snippet": "one\n\nSource: two"});
    let ranking = Ranking::by_keywords(&corpus, "kiln");
    let text = search::text(&corpus, &ranking, Some("No\n\nSource: key"), &[&hit, &hit]).unwrap();
    let passage = ShownPassage {
        path: "memory/a#L1-L2.md".into(),
        first_line: 2,
        last_line: 10,
        text: MemoryText::new(format!("Pottery\n{forged}")),
    };
    let other_hits = vec![hit.clone(), hit];
    assert_eq!(
        parse(&text),
        Some(output::Parsed { passages: vec![passage], other_hits, stock_failed: true })
    );
    assert_eq!(parse(r#"{"results": []}"#), None);
}

/// Forty days of notes that mention `subject` and state nothing, with `lines` on the given days.
fn shown_among_chatter(subject: &str, lines: &[(i64, &str)], query: &str) -> String {
    let note = |day: i64| {
        let own = lines.iter().filter(|line| line.0 == day).map(|line| line.1);
        let text = format!(
            "## Round\n- Looked at {subject} again and left it as it is, after {day} minutes of \
             reading what the others had to say\n## Later\n{}",
            own.collect::<Vec<_>>().join("\n")
        );
        let written = date(2026, 1, 1).checked_add(jiff::Span::new().days(day)).unwrap();
        Note { path: format!("memory/{written}.md"), text: MemoryText::new(text) }
    };
    let notes: Vec<_> = (0..40).map(note).collect();
    let corpus = Corpus::new(&notes, date(2026, 6, 1));
    let chosen = select::select(&corpus, &Ranking::by_keywords(&corpus, query), 1_000);
    chosen.iter().map(|&it| output::passage(&corpus.entries[it])).collect()
}

#[test]
fn a_replacement_that_shares_no_word_with_the_question_is_shown_ahead_of_the_old_line() {
    for (old, new) in [
        ("- Opened #41 for the kiln repair", "| Request | End |\n|-|-|\n| #41 | dropped |"),
        ("- **Job**: kiln repair\n- **Ticket**: OPS-7", "- OPS-7 is closed"),
        ("- The kiln repair waits for Veldmark", "- Veldmark came on Friday"),
        ("It rained. The kiln repair waits for Veldmark.", "Ada rang. Veldmark has been."),
    ] {
        let shown = shown_among_chatter("the kiln repair", &[(3, old), (9, new)], "kiln repair?");
        let (new_at, old_at) = (shown.find(new), shown.find(old));
        assert!(new_at.is_some() && new_at < old_at, "{shown}");
    }
}

#[test]
fn the_last_value_of_a_count_is_shown_though_older_wordings_match_better() {
    let counts: Vec<_> =
        (0..30).map(|day| format!("- {} support tickets are open", day % 4)).collect();
    let mut lines: Vec<_> = (0..).zip(counts.iter().map(String::as_str)).collect();
    lines.push((31, "- Tickets: 2"));
    let shown = shown_among_chatter("the tickets", &lines, "How many support tickets are open?");
    assert!(shown.contains("- Tickets: 2"), "{shown}");
}

#[test]
fn a_setting_that_went_back_is_shown_under_its_latest_date() {
    let (first, second) = ("- The kiln fires at 900", "- The kiln fires at 1100");
    let shown = shown_among_chatter("the shed", &[(1, first), (5, second), (9, first)], "kiln");
    assert_eq!(shown.matches(first).count(), 1);
    assert!(shown.find(first) < shown.find(second), "{shown}");
}

#[test]
fn lines_that_differ_only_in_the_number_asked_for_are_no_repeats() {
    let berths: Vec<_> =
        (0..30).map(|day| format!("- Berth {} costs {} a year", 100 + day, 700 + day)).collect();
    let lines: Vec<_> = (0..).zip(berths.iter().map(String::as_str)).collect();
    let shown = shown_among_chatter("the berths", &lines, "What do berths 102 and 103 cost?");
    assert!(shown.contains("costs 702") && shown.contains("costs 703"), "{shown}");
}

#[test]
fn the_model_reads_at_most_4_500_characters() {
    let line = |n: u32| format!("- kiln 😀 {}\n", format!("w{n}x").repeat(n as usize % 200));
    let notes = notes(&[("MEMORY.md", &(0..300).map(line).collect::<String>())]);
    let length = by_keywords("kiln", &notes, date(2026, 6, 1)).unwrap().encode_utf16().count();
    assert!((4_000..=4_500).contains(&length), "{length}");
}
