//! Our own command, spelled as this user types it.

use std::path::Path;
use std::sync::LazyLock;

/// How messages spell the command in the source.
const NAME: &str = env!("CARGO_BIN_NAME");

/// Our plugin and the npm package say how they were started.
pub fn typed() -> &'static str {
    static COMMAND: LazyLock<String> = LazyLock::new(|| {
        // `cargo run` starts us in this way too. An absolute path comes from a script or a launcher.
        let is_nearby = |path: &String| Path::new(path).is_relative() && path.contains('/');
        let typed = std::env::args_os().next().and_then(|path| path.into_string().ok());
        (std::env::var("OPENCLAW_BENCH_COMMAND").ok().filter(|command| !command.is_empty()))
            .or_else(|| Some(shell_words::quote(&typed.filter(is_nearby)?).into_owned()))
            .unwrap_or_else(|| NAME.to_owned())
    });
    &COMMAND
}

/// Respells each command that stands in backticks.
pub fn spelled(message: &str) -> String {
    message.replace(&format!("`{NAME} "), &format!("`{} ", typed()))
}
