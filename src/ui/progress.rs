//! How measuring code says what it is doing. The command decides where that goes.

use std::collections::HashSet;
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{
    HumanDuration, MultiProgress, ProgressBar, ProgressFinish, ProgressState, ProgressStyle,
    WeakProgressBar,
};

pub trait Progress: Send + Sync {
    fn status(&self, _message: &str) {}

    fn warn(&self, _message: &str) {}

    /// Whether someone can see a task's bar now.
    fn is_visible(&self) -> bool {
        false
    }

    /// A task of `total` steps, which ends when the bar is dropped. With 0, its length is unknown.
    fn task(&self, _label: &str, _total: usize) -> ProgressBar {
        ProgressBar::hidden()
    }
}

#[cfg(test)]
pub struct Silent;

#[cfg(test)]
impl Progress for Silent {}

/// Says each thing once, and on a terminal shows a line for each task under way.
#[derive(Default)]
pub struct OnStderr {
    is_quiet: bool,
    said: Mutex<HashSet<String>>,
    lines: MultiProgress,
    bars: Mutex<Vec<WeakProgressBar>>,
}

impl OnStderr {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, ..Self::default() }
    }

    fn say(&self, message: &str, print: impl FnOnce()) {
        let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.is_quiet && said.insert(message.to_owned()) {
            self.lines.suspend(print);
        }
    }
}

impl Progress for OnStderr {
    fn status(&self, message: &str) {
        self.say(message, || super::status(message));
    }

    fn warn(&self, message: &str) {
        self.say(message, || super::warn(message));
    }

    fn is_visible(&self) -> bool {
        let mut bars = self.bars.lock().unwrap_or_else(PoisonError::into_inner);
        bars.retain(|bar| bar.upgrade().is_some_and(|bar| !bar.is_finished()));
        !bars.is_empty()
    }

    fn task(&self, label: &str, total: usize) -> ProgressBar {
        if self.is_quiet || self.lines.is_hidden() {
            return ProgressBar::hidden();
        }
        let template = match total {
            0 | 1 => "{prefix} {spinner} {elapsed}",
            _ => "{prefix} {wide_bar} {human_pos}/{human_len}{left}",
        };
        let style = ProgressStyle::with_template(template).expect("a tested template").with_key(
            "left",
            |state: &ProgressState, out: &mut dyn fmt::Write| {
                // The first steps pay for starting up, so they would give a wild estimate.
                if state.fraction() >= 0.15 && state.elapsed() >= Duration::from_secs(3) {
                    let _ = write!(out, ", {:#} left", HumanDuration(state.eta()));
                }
            },
        );
        let indent = if self.is_visible() { "  " } else { "" };
        let bar = self
            .lines
            .add(ProgressBar::new(total as u64))
            .with_style(style)
            .with_prefix(format!("{indent}{label}"))
            .with_finish(ProgressFinish::AndClear);
        bar.enable_steady_tick(Duration::from_millis(200));
        self.bars.lock().unwrap_or_else(PoisonError::into_inner).push(bar.downgrade());
        bar
    }
}
