use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::*;

/// Also checks that the search for one phrase and the search for many agree.
fn is_found(note: &str, phrase: &str) -> bool {
    let finder = PhraseFinder::new([(7, &Phrase::new(phrase))]).unwrap();
    let is_found = holds(note, phrase);
    assert_eq!(finder.find(&Searchable::new(note)) == [7], is_found, "{phrase} in {note}");
    is_found
}

#[test]
fn a_phrase_is_found_as_it_is_seen_and_as_it_is_written() {
    for (note, phrase) in [
        ("- The port is **8443**,\n  not `8080`", "port is 8443, not 8080"),
        ("> Cafe\u{301} on the\n> STRASSE", "café on the Straße"),
        ("| disk | ４ TB |", "disk 4 tb"),
        ("See [the runbook](https://example.org/a) first", "see the runbook first"),
        ("See [the runbook](https://example.org/a) first", "https://example.org/a"),
        ("Call [Birch](https://example.org) Roofing now", "[Birch](https://example.org) Roofing"),
        ("Abfahrt am\n21. Juni", "am 21. Juni"),
        ("Abfahrt am\n1. Juni", "am 1. Juni"),
        ("Ask [[people/ada|Ada]] about ==the key==.", "ask Ada about the key"),
        ("<div>The <b>red</b> tin<br>by Tom &amp; Co</div>", "the red tin by Tom & Co"),
        ("It returns `Vec<u8>` now", "returns Vec<u8>"),
        ("Flew to İzmir and ISPARTA", "izmir and ısparta"),
        ("Keep it\n>7 bar", ">7 bar"),
        ("* Buy oat milk", "- Buy oat milk"),
        ("Set MAX_RETRIES in C:\\Tools\\bin", "retries"),
        ("种子存放在蓝色\n柜子里", "蓝色柜子"),
        ("열쇠는 서울에서 찾았다", "서울"),
        ("Ada’s bike", "Ada's bike"),
        ("ha ha haha ha ha", "ha ha"),
    ] {
        assert!(is_found(note, phrase), "{phrase}");
    }
}

#[test]
fn a_fragment_is_read_like_the_whole() {
    for fragment in [
        "the **spare [key](k.md) is here",
        "      the spare [key](k.md) is here",
        "make\n```\n\nthe spare [key](k.md) is here",
        "<memories>\n- the spare [key](k.md) is here\n</memories>",
    ] {
        assert!(is_found(fragment, "the spare key is here"), "{fragment}");
    }
}

#[test]
fn another_number_sign_or_word_is_a_miss() {
    for (note, phrase) in [
        ("4. Juni", "21. Juni"),
        ("<7 bar", ">7 bar"),
        ("keep < 7 bar", "> 7 bar"),
        ("45 cm", "4*5 cm"),
        ("4*5 cm by 6*7 cm", "45 cm"),
        ("it is 5 degrees", "-5 degrees"),
        ("port 9090", "port 90"),
        ("port 84 43", "8443"),
        ("2.5 bar", "5 bar"),
        ("costs 1,500", "costs 1"),
        ("a concatenation", "cat"),
        ("Vec<u8>", "Vec<String>"),
        ("**bold**", "**"),
    ] {
        assert!(!is_found(note, phrase), "{phrase}");
    }
}

#[test]
fn the_span_is_where_the_phrase_stands() {
    let note = "Port 9090 is shut. Ask [Ada](a.md) for **port** 90, today.";
    let span = |phrase| Phrase::new(phrase).span_in(note).map(|span| &note[span]);
    assert_eq!(span("port 90"), Some("port** 90"));
    assert_eq!(span("ask ada for"), Some("Ask [Ada](a.md) for"));
    assert_eq!(span("port 9"), None);
}

/// Words as they are seen, and a note that shows them in some markup.
fn words_and_note() -> impl Strategy<Value = (Vec<String>, String)> {
    let word = "[a-zäİß]{2,6}|[0-9]{1,3}\\.|[<>~+-][1-9]|[1-9][*/+][1-9]|[1-9][.,][0-9]|R&D";
    let markup = select(vec![
        "{}",
        "{}",
        "**{}**",
        "`{}`",
        "=={}==",
        "~~{}~~",
        "<b>{}</b>",
        "[{}](https://example.org/x)",
        "[[page|{}]]",
    ]);
    let opening = select(vec!["", "- ", "> ", "## ", "- [x] ", "      ", "<notes>\n"]);
    (opening, prop::collection::vec((word, markup), 1..10)).prop_map(|(opening, words)| {
        let marked = words.iter().map(|(word, markup)| match *markup {
            "<b>{}</b>" => markup.replace("{}", &word.replace('&', "&amp;")),
            "~~{}~~" if word.starts_with('~') => word.clone(),
            _ => markup.replace("{}", word),
        });
        let note = format!("{opening}Note {}", marked.collect::<Vec<_>>().join(" "));
        (words.into_iter().map(|(word, _)| word).collect(), note)
    })
}

fn span(words: &[String], ends: [Index; 2]) -> String {
    let [a, b] = ends.map(|end| end.index(words.len()));
    words[a.min(b)..=a.max(b)].join(" ")
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn any_span_of_the_visible_text_is_found((words, note) in words_and_note(), ends: [Index; 2]) {
        let phrase = span(&words, ends);
        prop_assert!(is_found(&note, &phrase), "{phrase}");
        prop_assert!(holds(&note[Phrase::new(&phrase).span_in(&note).unwrap()], &phrase));
    }

    #[test]
    fn a_changed_digit_or_sign_loses_it(
        (words, note) in words_and_note(), ends: [Index; 2], place: Index
    ) {
        let mut phrase: Vec<char> = span(&words, ends).chars().collect();
        let places: Vec<usize> =
            (0..phrase.len()).filter(|&at| "0123456789<>~+-*/".contains(phrase[at])).collect();
        if !places.is_empty() {
            let changed = &mut phrase[*place.get(&places)];
            *changed = match *changed {
                '9' => '0',
                digit @ '0'..='8' => (digit as u8 + 1) as char,
                '<' => '>',
                '/' => '*',
                '+' => '-',
                _ => '+',
            };
            let phrase = String::from_iter(phrase);
            // The changed phrase may happen to stand elsewhere in the note.
            prop_assert!(!is_found(&note, &phrase) || words.join(" ").contains(&phrase), "{phrase}");
        }
    }

    #[test]
    fn no_text_makes_it_panic(note in "[-#*_=|`<>!&;\\[\\]()\\\\ .aİ1锅\n\t]{0,60}") {
        Phrase::new(&note).span_in(&note);
    }
}
