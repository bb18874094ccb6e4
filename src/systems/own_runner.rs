//! The user's own runner, as `--runner` names it.

use std::process::Command;
use std::rc::Rc;

use anyhow::Result;

use crate::resources::Resources;
use crate::runner::Runner;
use crate::runner::process::program_of;
use crate::store::{Options, Period, Store, StoreLocation, StoreStats, Target};
use crate::{exit, host};

pub fn locate(options: &Options, resources: &Rc<Resources>) -> Result<Box<dyn Store>> {
    let line = options
        .runner
        .as_deref()
        .ok_or_else(|| exit::usage("--target runner needs --runner COMMAND"))?;
    if options.db.is_some() {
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
    let program = program_of(&command);
    let runner = Runner::start(command, None, Rc::new(|_| None), resources)?;
    let mut place = runner.location();
    if runner.hello.store.is_none() {
        let folder = std::env::current_dir()?;
        place.location = format!("{program} (in {})", folder.display());
        // Histories know the store by the whole command.
        place.identity = Some(format!("{line} (in {})", folder.display()));
    }
    Ok(Box::new(Located { runner, place }))
}

struct Located {
    runner: Runner,
    place: StoreLocation,
}

impl Store for Located {
    fn location(&self) -> StoreLocation {
        self.place.clone()
    }

    fn statistics(&mut self, period: &Period, with_tokens: bool) -> Result<StoreStats> {
        self.runner.statistics(period, with_tokens)
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        Ok(Box::new(self.runner))
    }
}
