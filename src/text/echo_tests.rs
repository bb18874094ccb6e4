use super::BenchmarkTextFinder;

const QUERY: &str = "How are backups restored?";
const COLOURS: [&str; 6] = ["red", "green", "blue", "grey", "pink", "black"];

/// A note with one entry for each of `rows` queries, where `{q}` is the query and `{n}` a number.
fn note(query: &str, head: &str, entry: &str, rows: usize) -> (BenchmarkTextFinder, String) {
    let queries = COLOURS.map(|colour| query.replace("{}", colour));
    let entries = (1..).zip(&queries[..rows]);
    let entries = entries.map(|(n, q)| entry.replace("{q}", q).replace("{n}", &n.to_string()));
    (
        BenchmarkTextFinder::of(&queries.each_ref().map(String::as_str)),
        head.to_owned() + &String::from_iter(entries),
    )
}

const QUESTION: &str = "Which port does the {} server use?";

#[test]
fn a_repeated_question_is_an_echo() {
    for text in [
        QUERY,
        "how are backups restored",
        "User asked: \"How are  backups restored?\"",
        "The user asked how backups are restored.",
    ] {
        assert!(BenchmarkTextFinder::of(&[QUERY]).repeats(QUERY, text), "{text}");
    }
}

#[test]
fn an_answer_is_no_echo_however_few_words_it_adds() {
    for (query, text) in [
        (QUERY, "How are backups restored? With restic."),
        ("gateway port", "Gateway port: 8080"),
        ("Is the database migration hard?", "The database migration is easy."),
        ("Is the database migration hard?", "The database migration is hard."),
        ("Is the database migration hard?", "Is the database migration hard? It is."),
        ("Which job runs at night?", "Which job runs at night? The benchmark."),
    ] {
        assert!(!BenchmarkTextFinder::of(&[query]).repeats(query, text), "{text}");
    }
}

#[test]
fn queries_with_their_expected_notes_or_results_are_benchmark_text_in_any_layout() {
    for (head, entry, rows) in [
        ("| Query | Should contain |\n|---|---|\n", "| {q} | 800{n} |\n", 6),
        ("", "| {q} | memory/{n}.md | 800{n} | passed |\n", 1),
        ("", "| {n} | notes/{n}.md | {q} | 800{n} |\n", 3),
        ("query,expect\n", "{q},800{n}\n", 2),
        ("", "- {q} -> `memory/{n}.md`\n", 4),
        ("", "{n}. {q}\n   Expected: 800{n}\n", 4),
        ("", "- \"{q}\" should return 800{n}\n", 2),
        ("", "- {q} 800{n} (found)\n", 4),
        ("", "{\"query\": \"{q}\", \"expect\": \"800{n}\"}\n", 1),
        ("", "- query: {q}\n  category: ports\n", 3),
        ("# Mine\n", "S0{n}. {q}\n", 5),
    ] {
        let (echoes, text) = note(QUESTION, head, entry, rows);
        assert!(echoes.is_benchmark_text(&text), "{text}");
        assert!(!echoes.own_text(&text).contains("800"), "{text}");
        let own = echoes.without_entries(&format!("{text}\n- The gate code is 4711\n"));
        assert!(own.contains("4711") && !own.contains("800"), "{text}");
    }
    let (echoes, text) = note("{} server", "", "| {q} | memory/{n}.md | failed |\n", 3);
    assert!(echoes.is_benchmark_text(&text));
    assert!(echoes.is_benchmark_text(r#"{"schema_version": "3", "collection_period_days": 14}"#));
}

#[test]
fn a_plain_faq_is_not() {
    for (head, entry) in [
        ("", "Q: {q} A: 800{n}\n"),
        ("", "{q}\n800{n}\n"),
        ("# FAQ\n", "## {q}\nIt uses 800{n}; see the list in ports.md for more.\n\n"),
        ("| Question | Answer |\n|---|---|\n", "| {q} | 800{n} |\n"),
    ] {
        let (echoes, text) = note(QUESTION, head, entry, 6);
        assert!(!echoes.repeats("Which port does the red server use?", &text), "{text}");
    }
}

#[test]
fn nor_is_a_note_whose_own_facts_are_the_queries() {
    for (entry, rows) in
        [("{q}", 1), ("- {q}\n", 6), ("- {q} ✅\n", 6), ("- {q}\n  - evidence: memory/{n}.md\n", 6)]
    {
        let (echoes, text) = note("Moved the {} server to the cellar.", "", entry, rows);
        assert!(!echoes.is_benchmark_text(&text), "{text}");
    }
}
