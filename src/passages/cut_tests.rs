use proptest::prelude::*;

use super::*;

/// The context and the text of the passage that holds `words`.
#[track_caller]
fn shown(note: &str, words: &str) -> String {
    let passages = cut(note);
    let passage = passages.iter().find(|passage| passage.text.contains(words)).unwrap();
    [&passage.headings[..], &passage.lead_ins, &[passage.text.to_owned()]].concat().join(" > ")
}

fn filler(indent: &str, count: usize) -> String {
    format!("{indent}- a line that only takes up room, and has no bearing on the rest\n")
        .repeat(count)
}

#[test]
fn a_wrapped_item_is_whole_with_its_paths_and_addresses() {
    let item =
        "- It is safe to remove\n  `/home/ada/tmp` (ask ada@example.org) but never\n  the rest.";
    let note = format!("## Disk\n{}{item}\n{}", filler("", 3), filler("", 3));
    assert!(shown(&note, "safe to remove").contains(item));
}

#[test]
fn a_record_stays_together_or_repeats_its_first_line() {
    let record = "- **Title**: Seed list\n- **File**: `p-9.html`\n- **Reviewer:** Ada";
    assert!(shown(&format!("## 18:00\n{}{record}", filler("", 3)), "p-9").ends_with(record));

    let steps: String =
        (0..9).map(|n| format!("**Step {n}**: {}\n\n", "word ".repeat(12))).collect();
    let note = format!("**Job**: mend the gate\n\n{steps}All of them held.\n\n**Job**: paint\n");
    assert!(shown(&note, "All of them").starts_with("**Job**: mend the gate > "));
    assert_eq!(shown(&note, "paint"), "**Job**: paint");

    let note = format!("- **标题**：收费说明\n- **要点**：\n{}  - 每月四元\n", filler("  ", 8));
    assert!(shown(&note, "四元").starts_with("**标题**：收费说明 > **要点**： > "));
}

#[test]
fn every_heading_that_names_the_subject_stays_and_the_innermost_is_whole() {
    let note = "# Monday\n## Importer\n### Second try\n#### Night\n**Results**\n- 212 rows";
    assert_eq!(shown(note, "212"), "Importer > Second try > Night > **Results**\n- 212 rows");
    let note = format!("## Plan for {}the shed\n### Rejected\n- Stack them", "all of ".repeat(20));
    let context = shown(&note, "Stack");
    assert!(context.starts_with("Plan for") && context.ends_with("shed > Rejected > - Stack them"));
}

#[test]
fn a_child_has_its_whole_parent_a_row_its_header_and_a_list_its_lead_in() {
    let note =
        format!("- After a long talk he\n  condemned pier C:\n{}  - pins worn\n", filler("  ", 9));
    assert!(shown(&note, "pins").starts_with("After a long talk he condemned pier C: > "));
    let note =
        format!("| Host | Port |\n|-|-|\n{}| mail | 2525 |\n", "| some host | 1 |\n".repeat(40));
    assert!(shown(&note, "2525").starts_with("| Host | Port | > "));
    let note = format!("Never run these:\n{}- reset\n\nLunch was good.", filler("", 9));
    assert!(shown(&note, "reset").starts_with("Never run these: > "));
    assert_eq!(shown(&note, "Lunch"), "Lunch was good.");
}

#[test]
fn a_long_paragraph_is_cut_between_sentences() {
    let sentence = "Then Dr. Lee said that it may go,\nbut not before the audit in spring. ";
    let note = format!("The ledger was discussed. {}", sentence.repeat(20));
    let passages = cut(&note);
    assert!(passages.len() > 3 && passages.iter().all(|it| it.text.ends_with("in spring.")));
    assert_eq!(passages[2].lead_ins, ["The ledger was discussed."]);
}

#[test]
fn facts_in_a_bare_heading_in_front_matter_and_in_a_link_definition_are_kept() {
    let note =
        "---\nowner: Ada\n---\n## Moved to port 8443\n## Links\n[wiki]: https://example.org/w\n";
    for fact in ["owner: Ada", "8443", "example.org/w"] {
        assert!(shown(note, fact).contains(fact));
    }
}

#[test]
fn deep_nesting_and_endless_lines_are_cut_too() {
    for note in ["> ".repeat(20_000) + "x", "- ".repeat(20_000) + "x", "字".repeat(20_000)] {
        let passages = cut(&note);
        assert!(!passages.is_empty());
        assert!(passages.iter().all(|passage| length(passage.text) <= LONGEST_SENTENCE));
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn every_word_is_shown_once_and_on_the_lines_named(lines in prop::collection::vec(
        ("( {0,5}|\t)(|- |1\\. |> |## |\\| |\\|-\\|-\\||```|---|\\*\\*É\\*\\*: |<div>|- - )",
         "(é{1,9}[ .:|]{1,2}){0,30}", any::<bool>()), 0..40,
    )) {
        let line = |(n, (marks, words, is_marked)): (usize, &(String, String, bool))| {
            if *is_marked { format!("{marks}w{n}w {words}\n") } else { format!("{marks}\n") }
        };
        let note: String = lines.iter().enumerate().map(line).collect();
        let (passages, own_lines) = (cut(&note), note.lines().collect::<Vec<_>>());
        for passage in &passages {
            let named = own_lines[passage.first_line - 1..passage.last_line].join("\n");
            prop_assert!(named.contains(passage.text));
        }
        for (n, _) in lines.iter().enumerate().filter(|line| line.1.2) {
            let word = format!("w{n}w");
            let holders = passages.iter().filter(|it| it.text.contains(&word)).count();
            let is_heading = blocks::of(&note).iter().any(|block| {
                matches!(block.kind, Kind::Heading(_)) && note[block.range.clone()].contains(&word)
            });
            prop_assert!(holders == 1 || holders == 0 && is_heading, "{word} in {note:?}");
        }
    }
}
