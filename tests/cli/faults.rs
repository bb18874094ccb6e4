//! Kills, full disks, closed pipes, other writers, damaged downloads and newer formats.

use std::process::Stdio;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::support::http::{Response, Server};
use crate::support::*;

fn assert_sound(sandbox: &Sandbox) {
    for path in [stores::USUAL_PLACE, "state/history.db", "state/cache.db"]
        .map(|name| sandbox.path(name))
        .iter()
        .filter(|path| path.exists())
    {
        let verdict: String = rusqlite::Connection::open(path)
            .unwrap()
            .query_row("PRAGMA integrity_check", [], |row| row.get(0))
            .unwrap();
        assert_eq!(verdict, "ok");
    }
}

#[test]
fn runs_at_once_beside_a_writing_agent_are_all_recorded_whole() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let (rate, is_done) = (format!("rate {}", sandbox.demo_answers()), AtomicBool::new(false));
    let written = std::thread::scope(|scope| {
        let agent = scope.spawn(|| {
            let (store, mut written) = (sandbox.store(), 0);
            while !is_done.load(SeqCst) {
                written += store
                    .execute("UPDATE memories SET access_count = access_count + 1 WHERE id = 1", [])
                    .unwrap() as i64;
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
            written
        });
        let outputs = [(); 3].map(|()| scope.spawn(|| sandbox.run(&rate))).map(|run| run.join());
        is_done.store(true, SeqCst);
        outputs
            .into_iter()
            .for_each(|output| drop(output.unwrap().succeeds().never_says("warning")));
        agent.join().unwrap()
    });
    assert_eq!(
        [
            sandbox.select::<i64>("SELECT sum(access_count) FROM memories"),
            sandbox.select("SELECT count(*) FROM retrieval_log")
        ],
        [written, 15]
    );
    assert_eq!(
        each(&sandbox.json("history")["runs"], "testset")
            .iter()
            .collect::<std::collections::HashSet<_>>()
            .len(),
        1
    );
    assert_sound(&sandbox);
}

#[test]
fn no_lock_on_the_store_is_held_while_judging() {
    for journal in ["WAL", "DELETE"] {
        let sandbox = Sandbox::new();
        let path = sandbox.tinkerclaw();
        sandbox.sql(&format!("PRAGMA journal_mode = {journal}"));
        // The judge is called in the middle of the run, and writes without any patience for a lock.
        let judge = Server::start(move |request| {
            let store = rusqlite::Connection::open(&path).unwrap();
            store.busy_timeout(std::time::Duration::ZERO).unwrap();
            let status = if store.execute("UPDATE memories SET is_deleted = 1", []).is_ok() {
                200
            } else {
                400
            };
            http::reply(
                status,
                serde_json::json!({"embeddings": vec![[1]; request.json()["texts"].as_array().unwrap().len()]}),
            )
        });
        assert_eq!(
            sandbox.json(&format!("rate --queries 1 --judge embed --judge-url {}", judge.url))["target"]
                ["memories"],
            142
        );
    }
}

#[test]
fn waiting_to_log_behind_a_long_read_keeps_no_other_reader_out() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    sandbox.sql("PRAGMA journal_mode = DELETE");
    let long = sandbox.store();
    long.execute_batch("BEGIN; SELECT count(*) FROM memories").unwrap();
    std::thread::scope(|scope| {
        let run = scope.spawn(|| sandbox.run("rate --queries 1"));
        // Another process's lock is invisible to a connection whose own process holds one, so this reader is a child.
        let read = format!(
            "-c 'import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=1).execute(\"SELECT 1 FROM memories\")' '{}'",
            long.path().unwrap()
        );
        while !run.is_finished() {
            Output::of(&mut sandbox.program("python3", &read)).succeeds();
        }
        run.join().unwrap().succeeds().says("cannot add to retrieval_log");
    });
}

#[test]
fn a_kill_at_any_moment_leaves_no_damage_and_no_half_run() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let rate = format!("rate --ablation {}", sandbox.demo_answers());
    sandbox.run(&rate).succeeds();
    for step in 0..30 {
        let mut run =
            sandbox.command(&rate).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(std::time::Duration::from_millis(step * 8));
        signal(run.id(), ["KILL", "INT", "TERM"][step as usize % 3]);
        run.wait().unwrap();
    }
    assert_sound(&sandbox);
    let logged: i64 = sandbox.select("SELECT count(*) FROM retrieval_log");
    assert!(logged % 20 == 0 && logged / 20 <= sandbox.recorded_runs() as i64);
    sandbox.run(&rate).succeeds();
}

#[test]
fn a_full_disk_keeps_the_old_report_and_history_and_still_shows_the_result() {
    let sandbox = Sandbox::new();
    sandbox.report();
    sandbox.run("show latest --html run.html").succeeds();
    let outputs = || ["report.json", "run.html"].map(|name| sandbox.read(name));
    let before = outputs();
    let with_no_room = |line: &str| {
        Output::of(
            sandbox
                .program("/bin/sh", "-c")
                .arg(format!("trap '' XFSZ; ulimit -f 2; exec '{BINARY}' {line}")),
        )
    };
    let runner = sandbox.scripted(
        serde_json::json!({"memories": {"9": "a", "10": "b", "12": "c", "15": "d", "16": "e"}}),
    );
    sandbox.write(
        "script.json",
        sandbox
            .read("script.json")
            .replace(sandbox.path("requests.log").to_str().unwrap(), "/dev/null"),
    );
    with_no_room(&format!("rate {runner} {}", sandbox.demo_answers()))
        .exits(3)
        .says("free space")
        .says("nDCG");
    with_no_room("collect --output report.json").exits(3).says("free space");
    with_no_room("show latest --html run.html").exits(3).says("cannot write run.html");
    assert_eq!((outputs(), sandbox.recorded_runs()), (before, 1));
    assert!(
        contents(&sandbox.path("")).keys().all(|path| !path
            .file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with(".tmp"))
    );
    assert_sound(&sandbox);
}

#[test]
fn a_closed_pipe_is_no_error_and_the_run_is_recorded() {
    let sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut rate = sandbox.command(&format!("rate {}", sandbox.demo_answers()));
    assert!(rate.stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap().success());
    assert_eq!(sandbox.recorded_runs(), 1);
}

#[test]
fn a_history_from_a_newer_version_is_refused_untouched() {
    let sandbox = Sandbox::new();
    sandbox.report();
    rusqlite::Connection::open(sandbox.path("state/history.db"))
        .unwrap()
        .pragma_update(None, "user_version", 2)
        .unwrap();
    let before = contents(&sandbox.path(""));
    for line in ["rate", "history", "show latest", "collect"] {
        sandbox.run(line).exits(3).says("written by a newer openclaw-bench");
    }
    assert_unchanged(&before, &contents(&sandbox.path("")));
}

#[test]
fn a_damaged_download_or_file_is_never_used() {
    let mut sandbox = Sandbox::new();
    sandbox.tinkerclaw();
    let real = std::path::Path::new(&sandbox.env["OPENCLAW_BENCH_MODELS"]).join("all-MiniLM-L6-v2");
    let mut damage: Vec<fn(&mut Vec<u8>)> =
        vec![|bytes| bytes[50_000] ^= 1, |bytes| bytes.truncate(1000)];
    let hub = Server::start(move |request| match request.path.strip_prefix("/files/") {
        None => http::reply(302, serde_json::json!({}))
            .with("Location", format!("/files/{}", request.path.rsplit('/').next().unwrap())),
        Some(name) => {
            let mut body = std::fs::read(real.join(name)).unwrap();
            damage.pop().inspect(|damage| damage(&mut body));
            Response { status: 200, headers: Vec::new(), body }
        }
    });
    sandbox.set("HF_ENDPOINT", &hub.url);
    sandbox.set("OPENCLAW_BENCH_MODELS", sandbox.path("models").display());
    let (rate, weights) =
        (format!("rate {}", sandbox.demo_answers()), "models/all-MiniLM-L6-v2/model.safetensors");

    sandbox.run(&format!("{rate} --offline")).exits(3).says("is missing and --offline");
    assert!(hub.requests().is_empty());
    for _ in 0..2 {
        sandbox.run(&rate).exits(3).says("pinned SHA-256");
        assert!(!sandbox.path(weights).exists());
    }
    sandbox.write(weights, "cut short");
    sandbox.run(&format!("{rate} --offline")).exits(3).says("is damaged");
    sandbox.run(&rate).succeeds().says("Downloading");
    assert!(hub.was_sent("/resolve/1110a243"));
    sandbox.run("rate --probes --offline").succeeds().never_says("Downloading");
}

/// A runner that never answers, and starts a server in a session of its own. Returns its flag.
fn busy_runner(sandbox: &Sandbox, then: &str) -> String {
    let start = "import os, subprocess, sys, time\n\
        server = subprocess.Popen(['sleep', '60'], start_new_session=True)\n\
        open('ids', 'w').write(f'{os.getpid()} {server.pid}')\n\
        os.rename('ids', 'pids')\n";
    sandbox.write("busy.py", format!("{start}{then}"));
    "--runner 'python3 busy.py'".to_owned()
}

#[test]
fn no_process_outlives_a_run_however_it_is_stopped() {
    for (wrapper, name) in [("env", "KILL"), ("env", "INT"), ("nohup", "TERM")] {
        let sandbox = Sandbox::new();
        let line = format!("'{BINARY}' rate {}", busy_runner(&sandbox, "time.sleep(60)"));
        let mut run = sandbox.program(wrapper, &line).stdout(Stdio::null()).spawn().unwrap();
        wait_until("the runner", || sandbox.path("pids").exists());
        signal(run.id(), name);
        run.wait().unwrap();
        crate::runner::assert_no_process_is_left(&sandbox);
    }
}

#[test]
fn an_interrupted_or_failed_runner_gets_to_exit_by_itself() {
    // A script's `nohup COMMAND &` starts the command with both of these signals ignored.
    let (plain, in_background) = ("", "trap '' INT HUP;");
    for (start, answer, code) in
        [(plain, "", 130), (in_background, "", 130), (plain, "print('nonsense', flush=True)\n", 3)]
    {
        let sandbox = Sandbox::new();
        let tidy = format!("{answer}sys.stdin.read()\nserver.kill()\nopen('tidied', 'w')");
        let line = format!("{start} exec '{BINARY}' rate {}", busy_runner(&sandbox, &tidy));
        let mut run = sandbox.program("sh", "-c").arg(line).stderr(Stdio::null()).spawn().unwrap();
        wait_until("the runner", || sandbox.path("pids").exists());
        if code == 130 {
            signal(run.id(), "INT");
        }
        assert_eq!(run.wait().unwrap().code(), Some(code));
        assert!(sandbox.path("tidied").exists());
    }
}

#[test]
fn a_kill_leaves_no_copy_of_the_memory() {
    let sandbox = Sandbox::new();
    let runner = sandbox.scripted(serde_json::json!({"memories": {"a": "b"}, "delay": 60}));
    let mut run = sandbox.command(&format!("rate --probes {runner}")).spawn().unwrap();
    wait_until("the copy", || {
        sandbox.scratch_folders().iter().any(|folder| folder.join("files/copy").exists())
    });
    signal(run.id(), "KILL");
    run.wait().unwrap();
    wait_until("the copy to go", || sandbox.scratch_folders().is_empty());
}

#[test]
fn under_nohup_a_hangup_is_ignored_and_a_slow_runner_is_announced() {
    let sandbox = Sandbox::new();
    let runner = sandbox.scripted(serde_json::json!({"memories": {"a": "gateway"}, "delay": 6}));
    sandbox.write("set.csv", "query,relevant\ngateway,a");
    let mut rate = sandbox.program("nohup", &format!("'{BINARY}' rate {runner} --testset set.csv"));
    let run = rate.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the runner", || sandbox.path("requests.log").exists());
    signal(run.id(), "HUP");
    let output = run.wait_with_output().unwrap();
    assert!(output.status.success() && holds(&output.stderr, "Waiting for the memory system"));
}
