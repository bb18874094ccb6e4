//! What targets and judges share during one command.

use std::rc::Rc;

use anyhow::Result;

use crate::cache::Cache;
use crate::home::{self, Home};
use crate::model::{Models, Source};
use crate::scratch;

pub struct Context {
    pub home: Home,
    pub cache: Cache,
    pub models: Models,
}

impl Context {
    pub fn new(offline: bool) -> Result<Rc<Self>> {
        let home = Home::locate()?;
        scratch::sweep(&home);
        let models = Models::new(Source { folder: home::folder("OPENCLAW_BENCH_MODELS", dirs::cache_dir())?, offline });
        Ok(Rc::new(Self { cache: Cache::new(&home), models, home }))
    }
}
