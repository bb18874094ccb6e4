//! What the Action runs: `validate --git-range --format github`.

use crate::support::git::{commit, git, project_with};
use crate::support::*;

const FOLDER: &str = "benchmarks/memory-bench/reports";

const REPORT: &str = include_str!("../fixtures/report-3.0.0.json");

fn name(account: &str) -> String {
    let report: serde_json::Value = serde_json::from_str(REPORT).unwrap();
    let [instance, time] = ["instance_id", "collected_at"].map(|it| report[it].as_str().unwrap());
    let stamp = time.replace(['-', ':', 'Z'], "").replace('T', "-");
    format!("{FOLDER}/{account}-{instance}-{stamp}.json")
}

#[test]
fn only_added_well_named_ordinary_reports_pass() {
    let mut sandbox = Sandbox::new();

    sandbox.set("GITHUB_STEP_SUMMARY", sandbox.path("summary.md").display());
    let checkout = sandbox.path("checkout");
    project_with(&checkout, 0);
    commit(&checkout, &name("merged"), REPORT);

    let check = |change: &dyn Fn()| {
        git(&checkout, "checkout -qB proposal trunk");
        change();
        git(&checkout, "add --all");
        git(&checkout, "commit -qm proposal --allow-empty");
        Output::of(
            sandbox
                .command("validate --git-range trunk..proposal --format github")
                .current_dir(&checkout),
        )
    };
    let add = |path: &str, content: &str| drop(sandbox.write(&format!("checkout/{path}"), content));

    check(&|| add(&name("new"), REPORT)).succeeds().says("::notice file=benchmarks");
    assert!(sandbox.read("summary.md").contains(".json`: valid"));
    check(&|| add("src/main.rs", "code")).succeeds().says("No report is touched");
    check(&|| {
        [name("new"), ".github/workflows/x.yml".into()].iter().for_each(|path| add(path, REPORT))
    })
    .exits(1)
    .says("::error file=.github/workflows/x.yml::");
    check(&|| add(&name("merged"), &format!("{REPORT} "))).exits(1).says("only be added");
    check(&|| drop(git(&checkout, &format!("mv {} {}", name("merged"), name("moved")))))
        .exits(1)
        .says("only be added");
    check(&|| add(&format!("{FOLDER}/deeper/{}", &name("new")[FOLDER.len() + 1..]), REPORT))
        .exits(1)
        .says("must be named");
    check(&|| add(&format!("{FOLDER}/x\n::warning::##[group].json"), REPORT))
        .exits(1)
        .never_says("::warning::")
        .never_says("##[");
    check(&|| add(&name("new"), &REPORT.replace("\"os\"", "\"extra\":1,\"os\"")))
        .exits(1)
        .says("$.system.extra: unknown field");
    for (field, other) in
        [("instance_id", "0123abcd-012"), ("collected_at", "2026-12-24T00:00:00Z")]
    {
        let mut report: serde_json::Value = serde_json::from_str(REPORT).unwrap();
        report[field] = other.into();
        report["retrieval_stats"] = serde_json::json!({"available": false});
        report["protocol"]["standard_set_with_ablation"] = false.into();
        report["memory_stats"] = serde_json::json!({});
        check(&|| add(&name("new"), &report.to_string()))
            .exits(1)
            .says(&format!("$.{field}: the file's name says otherwise"));
    }
    check(&|| add(&name("new"), &" ".repeat(2 << 20))).exits(1).says("1 MiB");
    check(&|| std::os::unix::fs::symlink("/etc/hostname", checkout.join(name("new"))).unwrap())
        .exits(1)
        .says("ordinary file");
}

#[test]
fn a_merge_commit_in_a_shallow_checkout_shows_only_the_pull_requests_change() {
    let sandbox = Sandbox::new();
    let checkout = sandbox.path("checkout");
    project_with(&checkout, 0);
    git(&checkout, "checkout -qb proposal");
    commit(&checkout, &name("new"), REPORT);
    git(&checkout, "checkout -q trunk");
    commit(&checkout, "README.md", "the base moved on");
    let validate = |folder: &str, range: &str| {
        Output::of(
            sandbox
                .command(&format!("validate --git-range {range}"))
                .current_dir(sandbox.path(folder)),
        )
    };
    validate("checkout", "trunk..proposal").succeeds().says(": valid");

    git(&checkout, "merge -q --no-ff proposal -m merge");
    git(&sandbox.path(""), &format!("clone -q --depth 2 'file://{}' shallow", checkout.display()));
    validate("shallow", "HEAD^1..HEAD").succeeds().says(": valid");
    validate("shallow", "absent..HEAD").exits(3).says("fetch-depth");
}
