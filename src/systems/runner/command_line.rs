//! The user's own runner, as `--runner` names it.

use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use anyhow::Result;

use super::Runner;
use crate::exit;
use crate::resources::Resources;
use crate::systems::{Options, Store};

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
    let words = shell_words::split(line)
        .map_err(|_| exit::usage("the --runner command has a quote that is never closed"))?;
    let (program, arguments) =
        words.split_first().ok_or_else(|| exit::usage("the --runner command is empty"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    let mut runner = Runner::start(command, None, Rc::new(|_| None), resources)?;
    runner.hello.store.get_or_insert(format!("{line} (in {})", std::env::current_dir()?.display()));
    Ok(Box::new(runner))
}
