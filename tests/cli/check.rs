//! `check`, `questions` and `explain --expect`, on a scripted system.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Map, Value, json};

use crate::support::http::{Server, reply};
use crate::support::notes::day;
use crate::support::*;

/// Twelve notes, of which the agent gets one result of 40 characters. The last four are old and long.
fn system(sandbox: &Sandbox, hello: Value) -> String {
    let text = |n: usize| {
        format!(
            "{}Crate c{n} holds MARKER{n} and went to market",
            if n < 8 { "" } else { "Some words come first. And some more. " }
        )
    };
    let memories: Map<_, _> = (0..12).map(|n| (format!("n{n}"), json!(text(n)))).collect();
    let extra =
        |n: usize| json!({"created": day(if n < 8 { 2 } else { 100 }), "shown": text(n)[..40]});
    let extras: Map<_, _> = (0..12).map(|n| (format!("n{n}"), extra(n))).collect();
    sandbox.write_questions(
        "set.csv",
        &(0..12)
            .map(|n| (format!("crate c{n}"), format!("MARKER{n} and").leak() as &str))
            .collect::<Vec<_>>(),
    );
    let mut greeting = json!({"default_k": 1, "settings": {"count": 1}});
    greeting.as_object_mut().unwrap().extend(hello.as_object().cloned().unwrap_or_default());
    sandbox.scripted(json!({"memories": memories, "extras": extras, "hello": greeting}))
}

fn mode(sandbox: &Sandbox, path: &std::path::Path) -> u32 {
    sandbox.path("").join(path).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn it_counts_what_is_shown_by_age_on_one_screen_and_keeps_no_text() {
    let mut sandbox = Sandbox::new();
    let runner = system(&sandbox, json!({}));
    let check = sandbox.json(&format!("check --testset set.csv --html page.html {runner}"));
    assert_eq!(
        (&check["source"], &check["questions"], &check["found"]["count"]),
        (&json!("testset"), &json!(12), &json!(8))
    );
    let bands = json!([{"band": "last 7 days", "questions": 8, "found": 8}, {"band": "older", "questions": 4, "found": 0}]);
    assert_eq!(
        (&check["by_age"], &check["causes"]),
        (&bands, &json!([{"code": "cut-off", "count": 4}]))
    );
    assert!(
        sandbox.read("page.html").contains("MARKER11")
            && mode(&sandbox, "page.html".as_ref()) == 0o600
    );
    assert_eq!(sandbox.json("show latest")["found"], check["found"]);

    sandbox.set("COLUMNS", 80);
    let screen = sandbox
        .run(&format!("check {runner}"))
        .succeeds()
        .says("own words, the agent gets back 8 of 12 facts")
        .says("Next: ")
        .stdout;
    assert!(
        screen.lines().count() <= 22 && screen.lines().all(|line| line.chars().count() <= 80),
        "{screen}"
    );
    sandbox
        .run(&format!("check --testset set.csv --fail-under found=0.7 {runner}"))
        .exits(1)
        .says("0.6667");
    sandbox.run(&format!("collect {runner}")).succeeds().never_says("MARKER");
    assert!(
        contents(&sandbox.path("state"))
            .values()
            .all(|bytes| !holds(bytes, "MARKER") && !holds(bytes, "crate c"))
    );
}

#[test]
fn an_empty_store_gets_a_plain_statement_and_one_with_nothing_to_vary_says_so() {
    let sandbox = Sandbox::new();
    let runner = sandbox.scripted(json!({"memories": {}}));
    sandbox.run(&format!("check {runner}")).succeeds().says("There are no notes yet");
    let runner = system(&sandbox, json!({}));
    sandbox.run(&format!("try {runner}")).succeeds().says("nothing to vary");
    sandbox.run(&format!("apply --set a=1 --yes {runner}")).exits(2).says("nothing to vary");
}

#[test]
fn explain_takes_an_id_of_the_last_run_and_never_searches_for_it() {
    let sandbox = Sandbox::new();
    let runner = system(&sandbox, json!({}));
    sandbox.json(&format!("check --testset set.csv {runner}"));
    let explained = sandbox.json(&format!("explain Q12 {runner}"));
    assert_eq!(
        (&explained["found"], &explained["cause"], &explained["arms"][0]["results"][0]["id"]),
        (&json!(false), &json!("cut-off"), &json!("n11"))
    );
    std::fs::remove_file(sandbox.path("set.csv")).unwrap();
    sandbox.run(&format!("explain Q12 {runner}")).exits(2).says("--testset");
    let items = sandbox.json(&format!("check {runner}"))["items"].take();
    let miss = items.as_array().unwrap().iter().find(|item| item["found"] == false);
    let fact = miss.unwrap()["id"].as_str().unwrap().to_owned();
    sandbox
        .run(&format!("explain {fact} {runner}"))
        .succeeds()
        .says("cut off before the answer")
        .says("Indexed yes");
    sandbox
        .run(&format!("explain 'crate c1' --expect nowhere {runner}"))
        .succeeds()
        .says("No note holds the answer");
    assert!(
        !sandbox.read("requests.log").contains("Q12")
            && !sandbox.read("requests.log").contains(&fact)
    );
}

#[test]
fn saved_questions_are_private_and_become_the_source() {
    let sandbox = Sandbox::new();
    let runner = system(&sandbox, json!({}));
    let questions = |line: &str| sandbox.run(&format!("questions {line} {runner}"));
    questions("add 'crate c1'").exits(2).says("--expect");
    questions("add 'crate c1' --expect nowhere").succeeds().says("stands in no note");
    questions("import set.csv").succeeds().says("Saved 12 questions");
    let first = questions("list --json").json()["questions"][0].take();
    assert_eq!([&first["query"], &first["expect"]], ["crate c1", "nowhere"]);
    let check = sandbox.json(&format!("check {runner}"));
    assert_eq!(
        (&check["source"], &check["items"][0]["cause"]),
        (&json!("saved"), &json!("not-in-notes"))
    );

    questions(&format!("remove {}", first["id"].as_str().unwrap())).succeeds();
    questions("export out.json").succeeds();
    assert_eq!(sandbox.json(&format!("check --testset out.json {runner}"))["found"]["count"], 8);
    let holders: Vec<_> = contents(&sandbox.path("state"))
        .into_iter()
        .filter(|file| holds(&file.1, "MARKER"))
        .map(|file| file.0)
        .collect();
    assert_eq!(holders.iter().map(|path| mode(&sandbox, path)).collect::<Vec<_>>(), [0o600]);
    sandbox.run("forget --yes").succeeds().says("saved questions");
    questions("list").succeeds().says("No questions are saved");
}

#[test]
fn saved_questions_of_the_first_format_open() {
    let sandbox = Sandbox::new();
    let runner = system(&sandbox, json!({}));
    sandbox.run(&format!("questions import set.csv {runner}")).succeeds();
    let file = contents(&sandbox.path("state/stores"))
        .into_keys()
        .find(|path| path.ends_with("questions.json"))
        .unwrap();
    std::fs::write(file, include_str!("../fixtures/questions-1.json")).unwrap();
    let check = sandbox.json(&format!("check {runner}"));
    assert_eq!(
        (each(&check["items"], "id"), &check["found"]["count"], &check["stale"]["shown"]),
        (vec!["q-0000000a".to_owned()], &json!(1), &json!(1))
    );
}

#[test]
fn a_model_writes_questions_and_goes_on_after_a_failure() {
    let sandbox = Sandbox::new();
    let runner = system(&sandbox, json!({}));
    let mut requests = 0;
    let server = Server::start(move |request| {
        requests += 1;
        let message: Value =
            serde_json::from_str(request.json()["messages"][1]["content"].as_str().unwrap())
                .unwrap();
        let word = |start: &str| {
            message["fact"]
                .as_str()
                .unwrap()
                .split(' ')
                .find(|word| word.starts_with(start))
                .unwrap()
                .to_owned()
        };
        let written = match word("c").as_str() {
            "c0" => json!({"skip": true}),
            "c1" => json!({"question": "What is in c1?", "quote": "not in the note"}),
            "c2" => json!({"question": "Is MARKER2 in c2?", "quote": "MARKER2"}),
            name if name.len() <= 3 => {
                json!({"question": format!("crate {name}"), "quote": word("MARKER") + " and"})
            }
            _ => json!({"skip": true}),
        };
        let status = if requests == 6 { 402 } else { 200 };
        reply(status, json!({"choices": [{"message": {"content": written.to_string()}}]}))
    });
    let write = format!("questions write --llm-url {} --llm-model m {runner}", server.url);
    sandbox
        .run(&write)
        .exits(3)
        .says("12 requests")
        .says("tokens")
        .says("goes on from there")
        .never_says("MARKER");
    let written = sandbox.run(&write).succeeds().says("9 are saved now");
    written.says("100% of a question's words stand in its note");
    assert_eq!(server.requests().len(), 13);
}

#[test]
fn questions_go_to_a_remote_provider_only_after_consent_which_is_remembered() {
    let sandbox = Sandbox::new();
    let check = format!("check {}", system(&sandbox, json!({"remote_embeddings": "far.example"})));
    sandbox.run(&check).exits(1).says("far.example").never_says("MARKER");
    sandbox.in_terminal(&check).answer("no").exits(1).says("12 questions").says("MARKER");
    assert!(!sandbox.read("requests.log").contains("search"));
    sandbox.in_terminal(&check).answer("send").succeeds();
    sandbox.run(&check).succeeds();
    sandbox
        .run(&format!("check {}", system(&sandbox, json!({"remote_embeddings": "other.example"}))))
        .exits(1);
    system(&sandbox, json!({"remote_embeddings": "far.example"}));
    sandbox.run("forget --yes").succeeds();
    sandbox.run(&check).exits(1);
}

#[test]
fn quiet_speaks_only_of_a_loss_and_runs_pair_on_shared_questions() {
    let sandbox = Sandbox::new();
    let runner = system(&sandbox, json!({}));
    let quiet = format!("check --quiet --testset set.csv {runner}");
    sandbox.json(&format!("check --accept --testset set.csv {runner}"));
    assert_eq!(sandbox.run(&quiet).succeeds().text(), "");

    let mut script = read_json(sandbox.path("script.json"));
    script["extras"]
        .as_object_mut()
        .unwrap()
        .values_mut()
        .for_each(|extra| extra["shown"] = json!("Crate"));
    script["hello"]["settings"]["count"] = json!(2);
    sandbox.write_json("script.json", &script);
    for _ in 0..2 {
        sandbox.run(&quiet).exits(1).says("got back 8 and now gets 0").says("changed: count");
    }
    sandbox.run("history").succeeds().says("changed count 1 to 2").says("test set, accepted");
    let ids = each(&sandbox.json("history")["runs"], "run_id");
    let worse = sandbox
        .run(&format!("compare {} latest --fail-on-regression --json", ids[3]))
        .exits(1)
        .json();
    assert_eq!([&worse["comparable"], &worse["regression"]], [true, true]);
    sandbox.json(&format!("check {runner}"));
    let apart =
        sandbox.run("compare previous latest --json").exits(1).says("share no question").json();
    assert_eq!([&apart["comparable"], &apart["regression"]], [false, false]);

    sandbox.json(&format!("check --accept --testset set.csv {runner}"));
    script["memories"].as_object_mut().unwrap().remove("n3");
    sandbox.write_json("script.json", &script);
    sandbox.run(&quiet).exits(1).says("no longer hold 1 answer");
}

#[test]
fn a_report_holds_checks_as_counts() {
    let sandbox = Sandbox::new();
    let settings = json!({"query.minScore": 0.2, "model": "MARKER", "MARKER": 3});
    let runner = system(&sandbox, json!({"settings": settings}));
    let collect = |flags: &str| sandbox.json(&format!("collect {flags} {runner}"));
    let rated = sandbox.json(&format!("rate --testset set.csv {runner}"));
    assert_eq!(collect("")["checks"], json!([]));
    sandbox.run(&format!("check {runner}")).succeeds();
    sandbox.run(&format!("check --testset set.csv {runner}")).succeeds();

    let report = collect("-o report.json");
    assert_eq!(each(&report["checks"], "source"), ["own-words", "testset"]);
    let check = &report["checks"][1];
    assert_eq!(
        [&report["schema_version"], &check["found"], &check["causes"], &check["settings"]],
        [
            &json!("3.2.0"),
            &json!(8),
            &json!([{"code": "cut-off", "count": 4}]),
            &json!({"model": "other", "query.minScore": 0.2})
        ]
    );
    sandbox.run("validate report.json").succeeds().never_says("MARKER");
    sandbox.run("submit report.json --dry-run").succeeds().says("12 queries and 2 checks");

    let latest = collect("--run latest");
    assert_eq!(
        (each(&latest["checks"], "source").len(), &latest["retrieval_stats"]["available"]),
        (1, &json!(false))
    );
    assert_eq!(collect(&format!("--run {}", rated["run_id"]))["checks"], json!([]));
    sandbox.run("collect --demo --run latest").exits(2).says("another store");

    for (pointer, value, fault) in [
        ("/checks/1/found", json!(9), "do not add up"),
        ("/checks/1/by_age/1/found", json!(5), "found is above questions"),
        ("/checks/1/causes/0/code", json!("a secret"), "causes[0].code"),
        ("/checks/1/time", json!("2020-01-01T00:00:00Z"), "before the report's period"),
        ("/schema_version", json!("3.0.0"), "unknown field"),
    ] {
        let mut forged = report.clone();
        *forged.pointer_mut(pointer).unwrap() = value;
        sandbox.write_json("forged.json", &forged);
        sandbox.run("validate forged.json").exits(1).says(fault);
    }

    // Sites weigh alike: 0 of 4 and 2 of 4 old answers make a quarter.
    let mut sites = [report.clone(), report];
    sites[1]["instance_id"] = json!("00000001-000");
    let better = &mut sites[1]["checks"][1];
    (better["found"], better["by_age"][1]["found"]) = (json!(10), json!(2));
    better["causes"][0]["count"] = json!(2);
    for (number, site) in sites.iter_mut().enumerate() {
        site["target"]["system"] = json!("mem0");
        sandbox.write_json(&format!("sites/{number}.json"), site);
    }
    let ages = &sandbox.json("aggregate sites --html sites.html")["checks"][1]["by_age"];
    assert_eq!(
        (each(ages, "band"), &ages[1]["found"]["mean"]),
        (vec!["last 7 days".into(), "older".into()], &json!(0.25))
    );
    assert!(sandbox.read("sites.html").contains("2 of 4"));
}
