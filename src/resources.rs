//! What targets and judges share during one command.

use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use crate::models::chat;
use crate::models::encoders::{self, Models, Source};
use crate::storage::cache::Cache;
use crate::storage::home::Home;
use crate::storage::scratch;
use crate::ui::Progress;

pub struct Resources {
    pub home: Home,
    pub cache: Rc<Cache>,
    pub models: Models,
    pub progress: Arc<dyn Progress>,
}

impl Resources {
    pub fn new(home: Home, offline: bool, progress: Arc<dyn Progress>) -> Result<Rc<Self>> {
        scratch::sweep(&home);
        let folder = encoders::folder()?;
        let models =
            Models::new(Source { folder, offline, is_hurried: false, progress: progress.clone() });
        Ok(Rc::new(Self { cache: Rc::new(Cache::new(&home)), models, home, progress }))
    }

    /// With `yes_send`, the user agreed on the command line. A terminal is still needed.
    pub fn chat(&self, model: chat::Model, yes_send: bool) -> Result<chat::Client> {
        chat::Client::new(model, yes_send, &self.home, &self.cache, &self.progress)
    }

    /// With a home that lasts as long as the folder.
    #[cfg(test)]
    pub fn temporary() -> (Rc<Self>, tempfile::TempDir) {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(folder.path().to_owned());
        (Self::new(home, true, Arc::new(crate::ui::Silent)).unwrap(), folder)
    }
}
