//! The user's own runner, as `--runner` names it.

use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use anyhow::Result;

use super::Runner;
use crate::exit;
use crate::resources::Resources;
use crate::systems::{Options, Store, host};

pub fn locate(
    options: &Options,
    db: Option<&Path>,
    resources: &Rc<Resources>,
) -> Result<Box<dyn Store>> {
    let line = options
        .flag("runner")
        .ok_or_else(|| exit::usage("--target runner needs --runner COMMAND"))?;
    if db.is_some() {
        return Err(exit::usage("--db does not apply to a runner; pass the path inside --runner"));
    }
    let words = host::split(line)
        .ok_or_else(|| exit::usage("the --runner command has a quote that is never closed"))?;
    let (program, arguments) =
        words.split_first().ok_or_else(|| exit::usage("the --runner command is empty"))?;
    // Windows finds `npx.cmd` and its like only by their whole names.
    let script = cfg!(windows).then(|| which::which(program).ok()).flatten();
    let mut command = Command::new(script.unwrap_or_else(|| program.into()));
    command.args(arguments);
    let mut runner = Runner::start(command, None, Rc::new(|_| None), resources)?;
    runner.hello.store.get_or_insert(format!("{line} (in {})", std::env::current_dir()?.display()));
    Ok(Box::new(runner))
}

/// All that may be shown of a command: its arguments, or a variable set before it, may be a key.
pub fn program_of(command: &Command) -> String {
    let program = command.get_program().to_string_lossy();
    program.split_once('=').map_or_else(|| program.to_string(), |(name, _)| format!("{name}=…"))
}
