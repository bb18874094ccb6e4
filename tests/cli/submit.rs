//! `submit`, against the real `git http-backend` behind a mock of GitHub's API.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::json;

use crate::support::forge::{Forge, TOKEN, UPSTREAM};
use crate::support::git::{commit, git};
use crate::support::http::{Server, reply};
use crate::support::*;

fn setup(files: usize) -> (Sandbox, Forge) {
    let mut sandbox = Sandbox::new();
    sandbox
        .run(&format!(
            "collect --output report.json {}",
            sandbox.scripted(json!({"memories": {"a": "b"}}))
        ))
        .succeeds();
    let forge = Forge::start(&mut sandbox, files);
    (sandbox, forge)
}

fn publish(sandbox: &Sandbox, forge: &Forge) -> Output {
    sandbox.in_terminal(&format!("{} --yes", forge.submit())).finish().never_says(TOKEN)
}

/// Fetches `source`'s one report branch into a checkout of the upstream, and checks it as a
/// maintainer would.
pub fn assert_one_branch_with_one_file(sandbox: &Sandbox, checkout: &Path, source: &str) {
    git(checkout, &format!("fetch -q '{source}' refs/heads/bench/*:refs/heads/bench/*"));
    let branch = git(checkout, "for-each-ref --format=%(refname) refs/heads/bench");
    assert_eq!(branch.lines().count(), 1, "{branch}");
    let changes = git(checkout, &format!("diff --name-status trunk...{branch}"));
    let file = changes.strip_prefix("A\tbenchmarks/memory-bench/reports/").unwrap();
    assert_eq!(
        git(checkout, &format!("show {branch}:benchmarks/memory-bench/reports/{file}")),
        sandbox.read("report.json").trim()
    );
    let as_the_action = format!("validate --git-range=trunk..{branch} --format github");
    Output::of(sandbox.command(&as_the_action).current_dir(checkout))
        .succeeds()
        .says("::notice file=benchmarks/memory-bench/reports/");
}

fn assert_published(sandbox: &Sandbox, forge: &Forge, repository: &str) {
    assert_one_branch_with_one_file(
        sandbox,
        &forge.checkout,
        forge.repository(repository).to_str().unwrap(),
    );
    assert_eq!(forge.pulls().len(), 1);
}

#[test]
fn a_report_reaches_a_pull_request_as_previewed_and_under_a_megabyte_moves() {
    let (mut sandbox, forge) = setup(7000);
    sandbox
        .run(&format!("{} --output report.json", crate::collect::plant_markers(&sandbox)))
        .succeeds();
    sandbox.write("home/.gitconfig", "[user]\nname = MARKER\nemail = MARKER@example.com\n");
    let path = sandbox.env.insert("PATH".into(), "/nonexistent".into()).unwrap();

    let session = sandbox
        .in_terminal(&forge.submit().replace(UPSTREAM, "research/old-name"))
        .wait_for("more lines")
        .press("q")
        .wait_for("Type `publish`");
    let asked: Vec<_> = forge
        .server
        .requests()
        .iter()
        .map(|request| format!("{} {}", request.method, request.path))
        .collect();
    assert_eq!(
        asked,
        [
            "GET /api/user",
            "GET /api/users/visitor",
            "GET /api/repos/research/old-name",
            "GET /api/repos/research/reports"
        ]
    );
    let shown = session
        .answer("publish")
        .succeeds()
        .says("Destination: research/reports")
        .says("Account: visitor")
        .says("public and permanent");
    assert!(shown.stdout.trim_end().ends_with("/research/reports/pull/1"));

    sandbox.set("PATH", path);
    assert_published(&sandbox, &forge, "visitor/reports");
    let pull = &forge.pulls()[0];
    let commit = git(
        &forge.repository("visitor/reports"),
        &format!("log -1 --format='%an <%ae>|%s|%ai' {}", pull["head"]["ref"].as_str().unwrap()),
    );
    let [author, subject, date] = commit.split('|').collect::<Vec<_>>()[..] else {
        panic!("{commit}")
    };
    assert!(author == "visitor <42+visitor@users.noreply.127.0.0.1>" && date.ends_with("+0000"));
    let body = pull["body"].as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    shown
        .says(author)
        .says(subject)
        .says(pull["title"].as_str().unwrap())
        .says(&body)
        .says(pull["head"]["ref"].as_str().unwrap());
    assert!(!forge.server.was_sent("MARKER") && !sandbox.read("report.json").contains("MARKER"));
    println!("bytes moved: {}", forge.server.bytes_moved());
    assert!(forge.server.bytes_moved() < 1_000_000);
}

#[test]
fn nothing_is_written_without_a_terminal_and_the_exact_word() {
    let (sandbox, forge) = setup(0);
    sandbox
        .run(&format!("{} --dry-run", forge.submit()))
        .succeeds()
        .says("<login>")
        .says("total_active")
        .never_says(TOKEN);
    sandbox
        .run("submit report.json --dry-run")
        .succeeds()
        .says("ENGRAM and CORTEX")
        .says("as a public pull request that it may decline")
        .says("<id>+<login>@users.noreply.github.com");
    sandbox.run(&format!("{} --yes", forge.submit())).exits(1).says("terminal");
    assert!(forge.server.requests().is_empty());
    sandbox.in_terminal(&forge.submit()).answer("Publish").exits(1).says("nothing was published");
    sandbox
        .in_terminal(&format!("{} someone-else", forge.submit()))
        .finish()
        .exits(1)
        .says("belongs to visitor");
    assert!(forge.server.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn a_long_preview_opens_with_ten_lines_and_is_paged_before_the_question() {
    let (sandbox, forge) = setup(0);
    sandbox.write("report.json", include_str!("../fixtures/report-3.0.0.json"));
    let piped = sandbox.run("submit report.json --dry-run").succeeds().says("protocol:");
    let summary = piped.says("globalcaos/tinkerclaw").stdout;
    assert_eq!(summary.lines().position(str::is_empty), Some(10));

    let mut session = sandbox.in_terminal(&forge.submit()).wait_for("more lines");
    let first = session.screen();
    assert!(first.starts_with("What would be published") && first.lines().count() <= 50);
    while !session.screen().contains("Type `publish`") {
        let pages = session.screen().matches("more lines").count();
        session = session.press(" ");
        wait_until("the next page", || {
            let screen = session.screen();
            screen.matches("more lines").count() > pages || screen.contains("Type `publish`")
        });
    }
    session.answer("no").exits(1).says("protocol:").says("nothing was published");
    assert!(forge.server.requests().iter().all(|request| request.method == "GET"));
}

#[test]
fn the_token_comes_from_the_environment_or_gh_and_a_bad_one_is_explained() {
    let (mut sandbox, forge) = setup(0);
    sandbox.set("OPENCLAW_BENCH_FORGE_TOKEN", "wrong-token");
    publish(&sandbox, &forge).exits(3).says("refused the token").never_says("wrong-token");
    sandbox.env.remove("OPENCLAW_BENCH_FORGE_TOKEN");
    ["GH_TOKEN", "GITHUB_TOKEN"].iter().for_each(|name| sandbox.set(name, TOKEN));
    sandbox.set("PATH", sandbox.path("bin").display());
    publish(&sandbox, &forge).exits(3).says("GITHUB_TOKEN go only to GitHub");
    std::fs::set_permissions(
        sandbox.write("bin/gh", format!("#!/bin/sh\necho {TOKEN}")),
        PermissionsExt::from_mode(0o755),
    )
    .unwrap();
    publish(&sandbox, &forge).succeeds();
}

#[test]
fn a_renamed_fork_works_whether_stale_ahead_or_diverged_and_its_own_branch_stays() {
    for (fork_moves, upstream_moves) in [(false, true), (true, false), (true, true)] {
        let (sandbox, forge) = setup(0);
        let (fork, checkout) = (forge.repository("visitor/renamed"), &forge.checkout);
        forge.make_fork("visitor/renamed");
        if fork_moves {
            commit(checkout, "private.txt", "the user's own work");
            git(checkout, &format!("push -q '{}' trunk", fork.display()));
            git(checkout, "reset -q --hard HEAD^");
        }
        if upstream_moves {
            commit(checkout, "news.txt", "upstream work");
            git(checkout, &format!("push -q '{}' trunk", forge.repository(UPSTREAM).display()));
        }
        let tip = git(&fork, "rev-parse trunk");
        publish(&sandbox, &forge).succeeds();
        assert_published(&sandbox, &forge, "visitor/renamed");
        assert_eq!(git(&fork, "rev-parse trunk"), tip);
    }
}

#[test]
fn the_owner_branches_in_the_repository_itself() {
    let (sandbox, forge) = setup(0);
    forge.state.lock().unwrap().login = "Research".into();
    publish(&sandbox, &forge).succeeds();
    assert_published(&sandbox, &forge, UPSTREAM);
    assert!(!forge.server.was_sent("/forks"));
}

#[test]
fn a_slow_fork_and_a_short_rate_limit_are_waited_for_and_a_long_one_is_explained() {
    let (sandbox, forge) = setup(0);
    let in_an_hour = jiff::Timestamp::now().as_second() + 3590;
    forge.set_fault(move |_, _| {
        Some(
            reply(403, json!({}))
                .with("x-ratelimit-remaining", 0)
                .with("x-ratelimit-reset", in_an_hour),
        )
    });
    publish(&sandbox, &forge).exits(3).says("try again in 60 minutes");

    let (mut not_ready, mut limited) = (
        vec![reply(404, json!({})), reply(404, json!({}))],
        Some(reply(403, json!({})).with("retry-after", 1)),
    );
    forge.set_fault(move |request, _| match request.method.as_str() {
        "GET" if request.query.contains("receive-pack") => not_ready.pop(),
        "POST" if request.path.ends_with("/pulls") => limited.take(),
        _ => None,
    });
    publish(&sandbox, &forge)
        .succeeds()
        .says("Waiting for visitor/reports")
        .says("is limiting the rate; waiting 1 s");
    assert_published(&sandbox, &forge, "visitor/reports");
}

#[test]
fn a_refused_push_opens_no_pull_request() {
    let (sandbox, forge) = setup(0);
    forge.make_fork("visitor/reports");
    let hook = sandbox.write("forge/visitor/reports/hooks/pre-receive", "#!/bin/sh\nexit 1");
    std::fs::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
    publish(&sandbox, &forge).exits(3).says("the push was refused: a hook declined it");
    assert!(forge.pulls().is_empty());
    std::fs::remove_file(hook).unwrap();
    publish(&sandbox, &forge).succeeds();
    assert_published(&sandbox, &forge, "visitor/reports");
}

#[test]
fn after_a_failure_at_any_step_a_rerun_gives_one_branch_and_one_pull_request() {
    let (sandbox, forge) = setup(0);
    publish(&sandbox, &forge).succeeds();
    for step in 0..forge.server.requests().len() {
        // The server does the work, and its answer is lost.
        let (sandbox, forge) = setup(0);
        let mut numbers = 0..;
        forge.set_fault(move |_, work| {
            (numbers.next() == Some(step)).then(|| (work(), reply(502, json!({}))).1)
        });
        publish(&sandbox, &forge);
        publish(&sandbox, &forge).succeeds().says("/pull/1");
        assert_published(&sandbox, &forge, "visitor/reports");
    }
}

#[test]
fn a_branch_of_that_name_with_other_work_on_it_is_not_proposed() {
    let (sandbox, forge) = setup(0);
    forge.make_fork("visitor/reports");
    let branch =
        sandbox.json("submit report.json visitor --dry-run")["branch"].as_str().unwrap().to_owned();
    commit(&forge.checkout, "private.txt", "other work");
    git(
        &forge.checkout,
        &format!("push -q '{}' trunk:{branch}", forge.repository("visitor/reports").display()),
    );
    publish(&sandbox, &forge).exits(3).says("something other than this report");
    assert!(forge.pulls().is_empty());
}

#[test]
fn the_token_never_goes_to_another_host() {
    let ((sandbox, forge), other) = (setup(0), Server::start(|_| reply(200, json!({}))));
    let elsewhere = other.url.clone();
    forge.set_fault(move |_, _| Some(reply(307, json!({})).with("Location", &elsewhere)));
    publish(&sandbox, &forge).exits(3).says("another host");
    let repository =
        json!({"full_name": UPSTREAM, "default_branch": "trunk", "clone_url": other.url});
    forge.set_fault(move |request, _| {
        request.path.ends_with(UPSTREAM).then(|| reply(200, repository.clone()))
    });
    publish(&sandbox, &forge).exits(3).says("another host");
    assert!(other.requests().is_empty());
}
