//! Messages spell our command as the user typed it.

use crate::support::*;

#[test]
fn help_screens_and_errors_name_the_command_that_the_launcher_gave() {
    let mut sandbox = Sandbox::new();
    sandbox.run("history").succeeds().says("`openclaw-bench check`");
    sandbox.set("OPENCLAW_BENCH_COMMAND", "openclaw --profile work bench");
    for (line, words) in [
        ("--help", "Usage: openclaw --profile work bench"),
        ("apply --help", "openclaw --profile work bench apply --undo"),
        ("check --bad", "Usage: openclaw --profile work bench check"),
        ("history", "`openclaw --profile work bench check`"),
        ("show latest", "`openclaw --profile work bench check`"),
    ] {
        sandbox.run(line).says(words).never_says("openclaw-bench ");
    }
}

#[test]
fn a_binary_that_is_started_by_a_relative_path_is_named_by_that_path() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(BINARY, sandbox.path("openclaw-bench")).unwrap();
    Output::of(&mut sandbox.program("sh", "-c './openclaw-bench history'"))
        .says("`./openclaw-bench check`");
}
