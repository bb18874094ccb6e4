use proptest::prelude::*;

use super::*;

const CLEAN: &str = r#"[{"id": "1", "query": "Ports, hosts; the 5\" disk", "category": "semantic", "relevant": ["7", "9"]},
    {"id": "2", "query": "café"}]"#;

#[test]
fn every_format_gives_the_same_queries() {
    let expected = parse(CLEAN, "txt").unwrap().queries;
    for text in [
        "{\"ID\": 1, \"Query\": \"Ports, hosts; the 5\\\" \
         disk\", \"category\": \"Semantic\", \"relevant\": [9, 7.0]}\n\n{\"id\": \
         2.0, \"query\": \"café\", \"category\": null}",
        &format!("{{\"name\": \"mine\", \"queries\": {CLEAN}}}"),
        "id,query,category,relevant\n1,\"Ports, hosts; the 5\"\" disk\",semantic,7;9\n2,café,,\n",
        "id, query, category, relevant\n1, \"Ports, hosts; the 5\"\" disk\", semantic, 7 9\n2, \
         café\n",
        "sep=;\nQueries;;;\n;;;\nID; QUERY ;Category;Relevant;\n1;\"Ports, hosts; the 5\"\" \
         disk\";semantic;[7, 9];\n;;;;\n2;café;;;\n",
        "Question\tid\tcategory\trelevant\nPorts, hosts; the 5\" \
         disk\t1\tsemantic\t7,9\n\ncafé\t2\n",
    ] {
        assert_eq!(parse(text, "csv").unwrap().queries, expected, "{text}");
    }
}

#[test]
fn plain_lines_are_queries_whatever_they_hold() {
    for text in ["[urgent] a, b\n\n# a comment\nc; d\n", "Query\n[urgent] a, b\nc; d"] {
        let queries = parse(text, "txt").unwrap().queries;
        assert_eq!(super::super::texts(&queries), ["[urgent] a, b", "c; d"]);
        assert_eq!(queries[1].id, "Q2");
    }
}

#[test]
fn markup_and_titles_are_no_part_of_a_query() {
    for (extension, text) in [
        ("txt", "Which disk?\n\nQuestions\nWho, and why?"),
        ("txt", "Things to ask:\n* Which disk?\n* Who,\n  and why?"),
        (
            "md",
            "---\ntitle: x\n---\nMine\n====\n\nSome prose.\n\n1) **Which disk?**\n2) [ ] Who, \
             and why?",
        ),
        ("md", "- Hardware\n  - Which disk?\n\n***\n### People\n- Who, and why?"),
        ("txt", "Q: Which disk?\nA: The red one\n\nQ2: Who, and why?\nA: Kim"),
        (
            "md",
            "Intro\n\n| Prompt |\n|-|\n| Which disk? |\n\n## More\n\nn | Query\n-|-\n2 | Who, \
             and why?\n\nEnd",
        ),
        ("csv", "Input\nWhich disk?\n\"Who, and why?\""),
        ("yml", "- Which disk?\n- >\n  Who,\n  and why?"),
        ("yaml", "tests:\n- vars: {question: 'Which disk?'}\n- vars:\n    question: Who, and why?"),
        (
            "json",
            r#"{"columns": ["n", "query"], "data": [[1, "Which disk?"], [2, "Who, and why?"]]}"#,
        ),
        ("json", r#"{"a": {"query": "Which disk?"}, "b": {"query": "Who, and why?"}}"#),
        ("json", r#"{"easy": [{"input": "Which disk?"}], "hard": [{"input": "Who, and why?"}]}"#),
        ("json", r#"{"set": {"v": 1, "cases": [{"q": "Which disk?"}, {"q": "Who, and why?"}]}}"#),
        (
            "json",
            r#"[{"topic": "t", "questions": [{"q": "Which disk?"}, {"q": "Who, and why?"}]}]"#,
        ),
        ("md", "| Query | n |\n|-|-|\n| Which disk? | 1 |\nWho, and why? | 2 |\n"),
        ("md", "| Query | n |\n|-|-|\n| Which disk? | 1 |\n\n| | |\n| `Who, and why?` |\n\nEnd"),
        ("txt", "My questions\nWhich disk?\nWho, and why?"),
        ("csv", "My set\n\nQuery\nWhich disk?\nWho, and why?"),
        ("json", r#"{"query": {"0": "Which disk?", "1": "Who, and why?"}}"#),
    ] {
        let set = parse(text, extension).unwrap_or_else(|error| panic!("{text}: {error}"));
        assert_eq!(
            crate::questions::texts(&set.queries),
            ["Which disk?", "Who, and why?"],
            "{text}"
        );
    }
}

#[test]
fn text_that_only_looks_like_markup_stays() {
    for queries in [
        ["Open bugs, questions, risks", "# of disks?", "-5 degrees"],
        ["\"No space", "left", "on the 5\""],
    ] {
        let set = parse(&queries.join("\n"), "txt").unwrap();
        assert_eq!(crate::questions::texts(&set.queries), queries);
    }
    let set = parse("id\tquery\n1\t\"No space\" again\n2\tthe 5\"", "tsv").unwrap();
    assert_eq!(crate::questions::texts(&set.queries), ["\"No space\" again", "the 5\""]);
    let set = parse("- query: 1.10\n- query: no\n- query: 0x1F\n- query: .inf", "yaml").unwrap();
    assert_eq!(crate::questions::texts(&set.queries), ["1.10", "no", "0x1F", ".inf"]);
}

#[test]
fn each_phrasing_is_a_query_and_a_list_that_is_passed_over_is_named() {
    let text = r#"{"facts": [{"id": 7, "questions": {"a": "Who?", "b": "Whom?"}, "expect": "Kim"}],
        "unknown": [{"question": "When?"}], "drafts": [{"ask": "Why?"}]}"#;
    let set = parse(text, "json").unwrap();
    let read: Vec<_> = set.queries.iter().map(|query| (&*query.id, query.expect.len())).collect();
    assert_eq!(read, [("7-a", 1), ("7-b", 1), ("Q3", 0)]);
    assert!(set.reading().ends_with("passed over the list `drafts`."), "{}", set.reading());
}

#[test]
fn a_markdown_row_is_read_whole_or_refused() {
    for (rows, cause) in [
        ("| a | b |\n| c | d | e |", "line 4 has more cells"),
        ("| a | b |\n\n## More\n\n| c | d |", "line 7 is a row outside"),
    ] {
        let error = parse(&format!("| query | id |\n|-|-|\n{rows}"), "md").err().unwrap();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn expected_and_stale_texts_read_alike_in_every_format() {
    for (extension, text) in [
        ("json", r#"{"query": ["When?"], "expect": [["05:40, daily", "dawn"]], "stale": ["007"]}"#),
        ("yaml", "- query: When?\n  expect:\n  - 05:40, daily\n  - dawn\n  stale: 007"),
        ("csv", "query,expect,stale\nWhen?,\"['05:40, daily', 'dawn']\",007"),
        ("md", "- When?\n  - expect: [\"05:40, daily\", \"dawn\"]\n  - stale: `007`"),
    ] {
        let query = parse(text, extension).unwrap().queries.remove(0);
        assert_eq!(query.expect, ["05:40, daily", "dawn"].map(MemoryText::new), "{text}");
        assert_eq!(query.stale, [MemoryText::new("007")], "{text}");
    }
}

#[test]
fn yaml_that_would_be_misread_is_refused_without_quoting_it() {
    let bomb = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    for (text, cause) in [
        ("- query: Why did marker #12 fail?", "line 1: in YAML a # starts a comment"),
        ("- query: a\n- query: marker: b", "line 2 is not valid YAML"),
        ("query: marker\nquery: b", "a key twice"),
        (&format!("a0: &a0 marker\n{}", String::from_iter(bomb)), "past the limits of YAML"),
    ] {
        let error = parse(text, "yaml").err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains("marker"), "{error}");
    }
}

#[test]
fn loom_gold_keys_match_by_substring() {
    let set = parse(
        r#"{"org": "o", "namespace": "n", "questions": [{"query": "q", "gold_keys": ["port"]}]}"#,
        "txt",
    )
    .unwrap();
    assert_eq!(set.queries[0].answers.as_ref().unwrap().grade("gateway/port/1"), Some(1));
    assert_eq!([&set.header["org"], &set.header["namespace"]], ["o", "n"]);
}

#[test]
fn mistakes_are_named_with_their_place() {
    for (text, cause) in [
        (r#"[{"query": "a"}, {"id": "x"}]"#, "entry 2 has no `query`"),
        (r#"[{"query": "a",}]"#, "line 1"),
        (r#"[{"query": "a", "style": "vague"}]"#, "`specific` or `topical`"),
        ("id,query\n1,a\n\n1,b", "line 2 and line 4 have the same id"),
        ("id,query\n1,a,b", "line 2 has 3 cells"),
        ("id,query\n1,\"a\n2,b", "line 2 opens a quote"),
        ("id,text\n1,a\n2,b", "none is headed `query`"),
        ("Mine:\n7,a b\n8,\"c, d\",e", "none is headed `query`"),
        ("query,notes\nplain\nfirst this, then that", "line 3: the `query` seems to go on"),
        ("Why?\nid,query\n1,a", "line 1 is a question above the header"),
        ("disks\nports\nQuestions\nbackups", "line 3 looks like a header"),
        ("a\n## Why?", "line 2 may be a heading or a query"),
        ("query,expect\na,**", "line 2: an `expect` or a `stale` is empty or holds only"),
        (r#"{"query": ["a", "b"], "relevant": ["x"]}"#, "equally long"),
        ("[]", "no queries"),
        (&"q\n".repeat(10_001), "line 10001 is past the limit of 10,000"),
        (&"q".repeat(4_001), "limit of 4,000"),
        (&format!("query,expect\nq,{}", "a".repeat(4_001)), "limit of 4,000"),
        ("query\tid\n\"a\t1\nthe 5\"\t2", "line 2 opens a quote"),
    ] {
        let error = format!("{:#}", parse(text, "csv").err().unwrap());
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_code_fence_and_the_spelling_of_accents_and_spaces_make_no_difference() {
    for text in [
        "```json\n[{\"query\": \"in Zürich\"}]\n```\n",
        "```\nid,query\n1,in Zürich\n```",
        "in\u{a0}Zu\u{308}rich",
    ] {
        assert_eq!(
            crate::questions::texts(&parse(text, "txt").unwrap().queries),
            ["in Zürich"],
            "{text}"
        );
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn any_text_survives_a_trip_through_csv(texts in prop::collection::vec("[a-z][ \
        -~é\n]{0,20}[a-z]", 1..5), semicolons: bool) {
        let mut writer = csv::WriterBuilder::new().delimiter(if semicolons { b';' } else { b',' }).from_writer(vec![]);
        writer.write_record(["query", "notes"]).unwrap();
        texts.iter().for_each(|text| writer.write_record([text.as_str(), "n"]).unwrap());
        let set = parse(&String::from_utf8(writer.into_inner().unwrap()).unwrap(), "csv").unwrap();
        prop_assert_eq!(super::super::texts(&set.queries), texts);
    }
}
