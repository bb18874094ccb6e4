//! The method: pooling, scoring, baselines and what the summary says.

use serde_json::json;

use crate::support::stores::{NOTES, known_answers, notes_by_id};
use crate::support::*;

#[test]
fn the_demo_gives_an_honest_repeatable_number_on_one_screen() {
    let mut sandbox = Sandbox::new();
    let full = sandbox.json("rate --demo --ablation");
    assert_eq!(
        each(&full["arms"], "name"),
        ["with-activation", "without-activation", "vector-only", "keyword-only", "bm25", "random"]
    );
    assert_eq!(
        (&full["target"]["engine"], &full["testset"]["queries"]),
        (&json!("replica"), &json!(30))
    );
    let (configured, random) =
        (&full["arms"][0]["metrics"]["ndcg"], &named(&full["arms"], "random")["metrics"]["ndcg"]);
    assert!(
        random["mean"].as_f64() < Some(0.1) && configured["low"].as_f64() > random["high"].as_f64()
    );
    assert_eq!(named(&full["differences"], "random")["verdict"], "worse");
    assert_eq!(
        (each(&full["by_category"], "name").len(), each(&full["by_difficulty"], "name")),
        (4, ["easy", "medium", "hard"].map(String::from).into())
    );

    let plain = sandbox.json("rate --demo");
    assert_eq!(each(&plain["arms"], "name"), ["with-activation", "bm25", "random"]);
    for name in ["with-activation", "bm25", "random"] {
        assert_eq!(named(&plain["arms"], name), named(&full["arms"], name));
    }
    assert_eq!(named(&plain["differences"], "bm25"), named(&full["differences"], "bm25"));
    assert_eq!(sandbox.json("show previous"), full);

    let shown = sandbox
        .run("show previous")
        .succeeds()
        .says("lean towards vector search")
        .never_says("\u{1b}");
    assert!(shown.stdout.lines().count() <= 45, "{}", shown.stdout);
    sandbox.set("COLUMNS", 40);
    let narrow = sandbox.run("show previous").succeeds().stdout;
    assert!(narrow.lines().all(|line| line.chars().count() <= 40), "{narrow}");
    assert!(
        contents(&sandbox.path("state"))
            .iter()
            .all(|(path, bytes)| path.starts_with(sandbox.path("state/demo"))
                || !holds(bytes, "Tidewheel"))
    );
}

#[test]
fn scores_match_hand_arithmetic_and_the_trec_export_gives_them_again() {
    let sandbox = Sandbox::new();
    let results =
        json!({"configured": {"first": ["b", "b", "a", "c"], "second": [], "third": ["c"]}});
    let runner = sandbox.scripted(json!({"memories": notes_by_id(), "results": results}));
    let queries = json!([{"id": "#1 x", "query": "first", "relevant": ["a"]}, {"query": "second",
        "relevant": ["a"]}, {"query": "third", "relevant": ["b", "c"]}]);
    sandbox.write_json("set.json", &queries);
    let run = sandbox.json(&format!("rate {runner} --testset set.json --export-trec trec"));

    // The repeat counts once, so the answer is second of three; then nothing; then one of two
    // answers, first and alone.
    let second_place = 1.0 / 3f64.log2();
    let sums = [
        ("ndcg", second_place + 1.0 / (1.0 + second_place)),
        ("map", 1.0),
        ("mrr", 1.5),
        ("precision", 0.4),
        ("recall", 1.5),
        ("hit_rate", 2.0),
        ("rar", 4.0 / 3.0),
    ];
    let rescored = sandbox.json("score trec/qrels.txt trec/configured.run");
    for (metric, sum) in sums {
        assert_close(mean(&run["arms"][0], metric), sum / 3.0, 1e-12);
        assert_close(mean(&rescored, metric), sum / 3.0, 1e-12);
    }
    assert_eq!(
        (&run["arms"][0]["empty"], &run["arms"][0]["metrics"]["ndcg"]["low"], &run["judge"]["id"]),
        (&json!(1), &json!(null), &json!("known-answers"))
    );
}

#[test]
fn known_answers_go_by_id_or_path_and_an_absent_one_is_named() {
    let sandbox = Sandbox::new();
    let memories = json!({"a.md#1": "x", "a.md#2": "y", "b.md#1": "z"});
    let runner = sandbox
        .scripted(json!({"memories": memories, "results": {"configured": {"q": ["a.md#1",
            "a.md#2", "b.md#1"]}}}));
    sandbox.write("set.csv", "query,relevant\nq,a.md;b.md#1\n");
    let run = sandbox.json(&format!("rate {runner} --testset set.csv"));
    assert_eq!([mean(&run["arms"][0], "precision"), mean(&run["arms"][0], "recall")], [0.4, 1.0]);
    sandbox.write("set.csv", "query,relevant\nq,missing.md\n");
    sandbox
        .run(&format!("rate {runner} --testset set.csv"))
        .exits(3)
        .says("`missing.md` (query Q1)");
}

#[test]
fn a_memory_that_repeats_the_query_is_not_relevant() {
    let sandbox = Sandbox::new();
    let query = "How are backups restored?";
    let runner = sandbox.scripted(
        json!({"memories": {"echo": format!("User asked: {query}"), "answer": NOTES[1]}}),
    );
    let explained = sandbox.json(&format!("explain '{query}' {runner}"));
    let results = &explained["arms"][0]["results"];
    assert_eq!(
        (each(results, "id"), &results[0]["rating"]),
        (vec!["echo".to_owned(), "answer".to_owned()], &json!(1))
    );
    assert!(results[1]["rating"].as_u64() >= Some(3));
    sandbox.write("set.txt", query);
    sandbox
        .run(&format!("rate --testset set.txt {runner}"))
        .succeeds()
        .says("The test questions themselves are indexed, in 1 memory");
}

#[test]
fn explain_shows_what_was_missed_and_prints_only_redacted_text() {
    let sandbox = Sandbox::new();
    let memories = json!({"/home/someone/a": "The gateway port is 8443.\u{1b}[2J Ask \
        admin@example.com.", "b": NOTES[2]});
    let results = json!({"configured": {"gateway port": ["b"]}});
    let runner = sandbox.scripted(json!({"memories": memories, "results": results,
            "hello": {"arms": ["configured", "no-decay"]}}));
    let shown = sandbox
        .run(&format!("explain 'gateway port' {runner}"))
        .succeeds()
        .says("missed by `configured`")
        .says("Found by no-decay, bm25");
    shown.says("[EMAIL]").never_says("admin@").never_says("someone").never_says("\u{1b}");
}

#[test]
fn the_summary_warns_of_a_thin_pool_a_lenient_judge_and_another_language() {
    let sandbox = Sandbox::new();
    sandbox.write("set.txt", "gateway port");
    let notes = |script| {
        each(
            &sandbox.json(&format!("rate --testset set.txt {}", sandbox.scripted(script)))["notes"],
            "code",
        )
    };
    assert!(
        notes(json!({"memories": notes_by_id(), "hello": {"capabilities": []}}))
            .contains(&"thin-pool".to_owned())
    );
    let english = notes(json!({"memories": notes_by_id()}));
    assert!(
        english.contains(&"lenient-judge".to_owned())
            && !english.contains(&"not-english".to_owned())
    );
    let foreign = notes(
        json!({"memories": {"a": "Die Sicherung wird in der Nacht erstellt.", "b": "请在夜间备份数据库"}}),
    );
    assert!(
        foreign.contains(&"not-english".to_owned())
            && !foreign.contains(&"lenient-judge".to_owned())
    );
}

#[test]
fn a_gate_fails_below_its_value_and_passes_at_it() {
    let sandbox = Sandbox::new();
    sandbox.write_json("set.json", &known_answers(["a", "b", "c"]));
    let rate =
        format!("rate --testset set.json {}", sandbox.scripted(json!({"memories": notes_by_id()})));
    sandbox.run(&format!("{rate} --fail-under precision=0.2 --fail-under ndcg=1")).succeeds();
    sandbox
        .run(&format!("{rate} --fail-under precision=0.21"))
        .exits(1)
        .says("precision is 0.2000, under 0.21");
    assert_eq!(sandbox.recorded_runs(), 2);
}

#[test]
fn bad_usage_exits_with_2_and_writes_nothing() {
    let sandbox = Sandbox::new();
    for line in [
        "rate --demo --queries 0",
        "rate --demo --queries -28",
        "rate --demo -k 0",
        "collect --demo --days -3",
        "collect --demo --days 0",
        "rate --demo --fail-under speed=1",
        "rate --demo --fail-under ndcg=2",
        "rate --demo --db x",
        "rate --demo --agent main",
        "rate --demo --judge llm",
        "rate --demo --judge-url http://127.0.0.1:1",
        "rate --demo --probes --judge embed",
        "rate --target runner",
        "collect --demo --contributor 'two words'",
        "submit r.json --dryrun",
        "explain ' ' --demo",
    ] {
        sandbox.run(line).exits(2);
    }
    assert!(!sandbox.path("state").exists());
}

#[test]
fn completions_cover_the_commands() {
    let sandbox = Sandbox::new();
    sandbox.run("completions fish").succeeds().says("install-plugin").says("fail-under");
    let script = sandbox.run("completions bash").succeeds().stdout;
    for (command, typed, completed) in
        [("rate", "--ab", "--ablation"), ("install-plugin", "--rem", "--remove")]
    {
        let tab = format!(
            "COMP_WORDS=(openclaw-bench {command} {typed}); COMP_CWORD=2; _openclaw__bench \
             openclaw-bench {typed} {command}"
        );
        sandbox.write("tab.sh", format!("{script}\n{tab}; echo $COMPREPLY"));
        Output::of(&mut sandbox.program("bash", "tab.sh")).succeeds().says(completed);
    }
}

#[test]
fn the_curve_against_k_comes_from_one_search_and_an_empty_arm_says_so() {
    let sandbox = Sandbox::new();
    let results = json!({
        "configured": {"first": ["a", "b", "c"], "second": ["b", "c", "a"]},
        "vector-only": {"first": [], "second": []},
    });
    let hello = json!({"arms": ["configured", "vector-only"]});
    let runner =
        sandbox.scripted(json!({"memories": notes_by_id(), "results": results, "hello": hello}));
    sandbox.write("set.csv", "query,relevant\nfirst,a\nsecond,a\n");
    let run = sandbox.json(&format!("rate {runner} --testset set.csv -k 3 --ablation"));
    assert_eq!(sandbox.read("requests.log").matches("\"first\"").count(), 2, "once for each arm");
    let [a, b, c] = NOTES.map(|note| note.len() as f64);
    let expected = [(0.5, (a + b) / 2.0), (0.5, (a + c) / 2.0 + b), (1.0, a + b + c)];
    for (cut, (hit_rate, characters)) in expected.into_iter().enumerate() {
        let point = &run["by_k"][cut];
        assert_eq!(point["hit_rate"]["mean"], hit_rate);
        assert_eq!((&point["k"], &point["shown_chars"]), (&json!(cut + 1), &json!(characters)));
    }
    sandbox.run("show --html run.html").succeeds().says("2 of 2 lists are empty");
    assert!(sandbox.read("run.html").contains("Characters shown"));
}

#[test]
fn an_answer_that_stands_in_no_note_is_not_called_held() {
    let sandbox = Sandbox::new();
    let runner = sandbox.scripted(json!({"memories": notes_by_id()}));
    sandbox.write("set.csv", "query,expect\ngateway port,8443\nWho bakes?,Orla Finch\n");
    let run = sandbox.json(&format!("rate {runner} --testset set.csv"));
    assert!(!each(&run["findings"], "code").contains(&"topics-not-found".to_owned()));
    named(&run["notes"], "expect-not-in-notes");
}

#[test]
fn rate_and_check_both_match_only_what_is_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("set.csv", "query,expect\ngateway listens,8443\n");
    for (shown, found) in [("The gateway listens", 0), (NOTES[0], 1)] {
        let script = json!({"memories": notes_by_id(), "extras": {"a": {"shown": shown}}});
        let flags = format!("--testset set.csv {}", sandbox.scripted(script));
        assert_eq!(sandbox.json(&format!("check {flags}"))["found"]["count"], found);
        let rated = sandbox.json(&format!("rate {flags}"));
        assert_eq!(mean(&rated["arms"][0], "hit_rate"), f64::from(found));
    }
}

#[test]
fn a_test_set_that_quotes_the_notes_needs_consent_and_is_not_kept() {
    let sandbox = Sandbox::new();
    let hello = json!({"remote_embeddings": "embeddings.example"});
    let runner = sandbox.scripted(json!({"memories": notes_by_id(), "hello": hello}));
    sandbox.write("public.csv", "query,relevant\ngateway port,a\n");
    sandbox.run(&format!("rate --testset public.csv {runner}")).succeeds();

    for set in [
        "query,expect,relevant\nMARKER port,8443,\nMARKER backups,,b\n",
        "query,stale,relevant\nMARKER port,8080,a\nMARKER backups,,b\n",
        "query,answer\nMARKER port,port 8443\nMARKER backups,with restic\n",
    ] {
        sandbox.write("set.csv", set);
        for command in ["rate", "explain Q2"] {
            sandbox.run(&format!("{command} --testset set.csv {runner}")).exits(1).says("terminal");
        }
    }
    let rate = format!("rate --testset set.csv --html run.html {runner}");
    sandbox.in_terminal(&rate).answer("no").exits(1).says("embeddings.example");
    assert!(!sandbox.read("requests.log").contains("MARKER"));
    sandbox.in_terminal(&rate).answer("send").succeeds();
    sandbox.run(&rate).succeeds();
    assert!(!sandbox.read("run.html").contains("MARKER"));
    assert!(contents(&sandbox.path("state")).values().all(|bytes| !holds(bytes, "MARKER")));
}

#[test]
fn explaining_a_saved_question_that_only_names_its_note_needs_consent() {
    let sandbox = Sandbox::new();
    let hello = json!({"remote_embeddings": "embeddings.example"});
    let runner = sandbox.scripted(json!({"memories": notes_by_id(), "hello": hello}));
    sandbox.write("set.csv", "query,relevant\nMARKER port,a\n");
    sandbox.run(&format!("questions import set.csv {runner}")).succeeds();
    sandbox.run(&format!("explain 'MARKER port' {runner}")).exits(1).says("terminal");
    assert!(!sandbox.read("requests.log").contains("MARKER"));
}

#[test]
fn a_key_in_a_query_reaches_no_page_screen_or_log() {
    let (sandbox, key) = (Sandbox::new(), "sk-proj-Zx81Kq7Lm2Vb9Tn4Rw6Yd3Hs5Gf0Jc");
    sandbox.tinkerclaw();
    sandbox.write("set.csv", format!("query,relevant\nPostgres port for {key},10\n"));
    sandbox.run("rate --testset set.csv --html run.html").succeeds().never_says(key);
    let logged: String = sandbox.select("SELECT query FROM retrieval_log");
    for kept in [logged, sandbox.read("run.html")] {
        assert!(kept.contains("Postgres port for") && !kept.contains(key));
    }
}

#[test]
fn a_run_of_ranks_with_no_scores_is_ordered_by_rank() {
    let sandbox = Sandbox::new();
    sandbox.write("qrels.txt", "q1 0 a 1\nq2 0 b 1\n");
    sandbox.write("ranks.tsv", "q1\tz\t2\nq1\ta\t1\nq2\tb\t3\nq2\tc\t1\nq2\td\t2\n");
    assert_close(mean(&sandbox.json("score qrels.txt ranks.tsv"), "mrr"), 2.0 / 3.0, 1e-12);
}
