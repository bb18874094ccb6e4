//! What the Action runs: `validate --git-range --format github`.

use sha2::{Digest, Sha256};

use crate::support::git::{commit, git, project_with};
use crate::support::*;

const FOLDER: &str = "benchmarks/memory-bench/reports";

const REPORT: &str = include_str!("../fixtures/report-3.0.0.json");

fn name(account: &str) -> String {
    name_of(REPORT, account)
}

fn name_of(report: &str, account: &str) -> String {
    let report: serde_json::Value = serde_json::from_str(report).unwrap();
    let [instance, time] = ["instance_id", "collected_at"].map(|it| report[it].as_str().unwrap());
    let stamp = time[..19].replace(['-', ':'], "").replace('T', "-");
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
    for version in ["2.0.0", "3.0.0", "3.1.0", "3.2.0"] {
        let fixture = project(&format!("tests/fixtures/report-{version}.json"));
        let report = std::fs::read_to_string(fixture).unwrap();
        // The Python tool rewrites its index with each report.
        let with_index = || {
            add(&name_of(&report, "new"), &report);
            add("benchmarks/memory-bench/INDEX.json", "{}");
        };
        check(&with_index).succeeds().says("::notice file=benchmarks");
    }
    for companion in ["README.md", ".gitkeep"] {
        check(&|| add(&format!("{FOLDER}/{companion}"), "Welcome")).succeeds();
    }
    for stray in [name("new").replace("reports/", ""), "report.json".to_owned()] {
        check(&|| add(&stray, REPORT)).exits(1).says("a report belongs in benchmarks");
    }
    check(&|| add("src/main.rs", "code")).succeeds().says("No report is touched");
    check(&|| {
        [name("new"), ".github/workflows/x.yml".into()].iter().for_each(|path| add(path, REPORT))
    })
    .exits(1)
    .says("::error file=.github/workflows/x.yml::");
    check(&|| add(&name("merged"), &format!("{REPORT} "))).exits(1).says("only be added");
    check(&|| drop(git(&checkout, &format!("mv {} {}", name("merged"), name("moved")))))
        .exits(1)
        .says("withdraws a report");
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

#[test]
#[cfg(target_os = "linux")]
fn the_released_validator_is_taken_only_for_the_released_commit_and_with_the_right_hash() {
    let mut sandbox = Sandbox::new();
    let (repository, tag) = (sandbox.path("repository"), concat!("v", env!("CARGO_PKG_VERSION")));
    project_with(&repository, 0);
    git(&repository, &format!("tag -a {tag} -m release"));
    let released = git(&repository, "rev-parse HEAD");
    sandbox.set("REPOSITORY_URL", format!("file://{}", repository.display()));
    let download = |reference: &str, hash: &str| {
        let validator = sandbox.path("validator");
        let _ = std::fs::remove_file(&validator);
        let mut script = sandbox.program("bash", ".github/actions/validate-reports/download.sh");
        script.arg(&validator).env("REF", reference).env("SHA256", hash).current_dir(project(""));
        (Output::of(&mut script).code, validator.exists())
    };
    let (taken, left_to_the_build, refused) = ((Some(0), true), (Some(0), false), (Some(1), false));
    assert_eq!(download(&released, ""), left_to_the_build);

    let name = format!("openclaw-bench-{tag}-{}-unknown-linux-gnu", std::env::consts::ARCH);
    sandbox.write(&format!("{name}/openclaw-bench"), "the validator");
    Output::of(&mut sandbox.program("tar", &format!("-czf archive {name}"))).succeeds();
    let bytes = std::fs::read(sandbox.path("archive")).unwrap();
    let (archive, hash) = (
        format!("repository/releases/download/{tag}/{name}.tar.gz"),
        hex::encode(Sha256::digest(&bytes)),
    );
    sandbox.write(&archive, bytes);
    sandbox.write(&format!("{archive}.sha256"), format!("{hash}  {name}.tar.gz\n"));
    assert_eq!([download(&released, ""), download(tag, &hash)], [taken; 2]);
    assert_eq!(download(&git(&repository, "rev-parse HEAD^"), ""), left_to_the_build);
    assert_eq!(download(&released, &"0".repeat(64)), refused);
    sandbox.write(&archive, "another archive");
    assert_eq!(download(&released, ""), refused);
}
