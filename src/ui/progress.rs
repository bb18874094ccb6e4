//! How measuring code says what it is doing. The command decides where that goes.

use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle, WeakProgressBar};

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

/// Says each thing once, and shows only the outermost task's bar, on a terminal.
#[derive(Default)]
pub struct OnStderr {
    is_quiet: bool,
    said: Mutex<HashSet<String>>,
    bar: Mutex<Option<WeakProgressBar>>,
}

impl OnStderr {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, ..Self::default() }
    }

    fn showing(&self) -> Option<ProgressBar> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner).as_ref()?.upgrade()
    }

    fn say(&self, message: &str, print: impl FnOnce()) {
        let mut said = self.said.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.is_quiet && said.insert(message.to_owned()) {
            self.showing().unwrap_or_else(ProgressBar::hidden).suspend(print);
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
        self.showing().is_some_and(|bar| !bar.is_hidden())
    }

    fn task(&self, label: &str, total: usize) -> ProgressBar {
        if self.is_quiet || self.showing().is_some_and(|outer| !outer.is_finished()) {
            return ProgressBar::hidden();
        }
        let template = match total {
            0 => "{prefix} {spinner} {elapsed}",
            _ => "{prefix} {wide_bar} {human_pos}/{human_len}, {eta} left",
        };
        let bar = ProgressBar::new(total as u64)
            .with_style(ProgressStyle::with_template(template).expect("a tested template"))
            .with_prefix(label.to_owned())
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(200));
        }
        *self.bar.lock().unwrap_or_else(PoisonError::into_inner) = Some(bar.downgrade());
        bar
    }
}
