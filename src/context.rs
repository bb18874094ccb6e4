//! What targets and judges share during one command.

use std::rc::Rc;

use anyhow::Result;

use crate::cache::Cache;
use crate::home::Home;
use crate::model::Models;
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
        Ok(Rc::new(Self { cache: Cache::new(&home), models: Models::new(offline), home }))
    }
}
