//! What the Action runs: `validate --git-range --format github`.

use crate::support::git::{commit, git, project_with};
use crate::support::*;

const FOLDER: &str = "benchmarks/memory-bench/reports";

#[test]
fn only_added_well_named_ordinary_reports_pass() {
    let mut sandbox = Sandbox::new();
    let report = sandbox.report().to_string();
    sandbox.set("GITHUB_STEP_SUMMARY", sandbox.path("summary.md").display());
    let (checkout, name) = (sandbox.path("checkout"), |account: &str| {
        format!("{FOLDER}/{account}-0123abcd-012-20260101-000000.json")
    });
    project_with(&checkout, 0);
    commit(&checkout, &name("merged"), &report);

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

    check(&|| add(&name("new"), &report)).succeeds().says("::notice file=benchmarks");
    assert!(sandbox.read("summary.md").contains("000000.json`: valid"));
    check(&|| add("src/main.rs", "code")).succeeds().says("No report is touched");
    check(&|| {
        [name("new"), ".github/workflows/x.yml".into()].iter().for_each(|path| add(path, &report))
    })
    .exits(1)
    .says("::error file=.github/workflows/x.yml::");
    check(&|| add(&name("merged"), &format!("{report} "))).exits(1).says("only be added");
    check(&|| drop(git(&checkout, &format!("mv {} {}", name("merged"), name("moved")))))
        .exits(1)
        .says("only be added");
    check(&|| add(&format!("{FOLDER}/deeper/{}", &name("new")[FOLDER.len() + 1..]), &report))
        .exits(1)
        .says("must be named");
    check(&|| add(&format!("{FOLDER}/x\n::warning::##[group].json"), &report))
        .exits(1)
        .never_says("::warning::")
        .never_says("##[");
    check(&|| add(&name("new"), &report.replace("\"os\"", "\"extra\":1,\"os\"")))
        .exits(1)
        .says("$.system.extra: unknown field");
    check(&|| add(&name("new"), &" ".repeat(2 << 20))).exits(1).says("1 MiB");
    check(&|| std::os::unix::fs::symlink("/etc/hostname", checkout.join(name("new"))).unwrap())
        .exits(1)
        .says("ordinary file");
}

#[test]
fn a_merge_commit_in_a_shallow_checkout_shows_only_the_pull_requests_change() {
    let sandbox = Sandbox::new();
    let (report, checkout) = (sandbox.report().to_string(), sandbox.path("checkout"));
    project_with(&checkout, 0);
    git(&checkout, "checkout -qb proposal");
    commit(&checkout, &format!("{FOLDER}/new-0123abcd-012-20260101-000000.json"), &report);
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
