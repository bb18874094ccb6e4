//! Prints a document as one self-contained page, with no script and no outside request.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, context};

use super::document::{Block, Document};
use super::figures::Bar;
use crate::text::{command, format};

impl Document {
    pub fn page(&self) -> Result<String> {
        let mut templates = Environment::new();
        // The name's ending is what switches HTML escaping on.
        templates.add_template("page.html", include_str!("page.html"))?;
        templates.add_template("page.css", include_str!("page.css"))?;
        templates.add_function("filled", |count, of, cells| Bar::new("", count, of).filled(cells));
        templates.add_filter("spelled", command::spelled);
        let title = self.blocks.iter().find_map(|block| match block {
            Block::Title(title) => Some(title.as_str()),
            _ => None,
        });
        let values = context! { title => title.unwrap_or_default(), blocks => Serde(self) };
        let page = templates.get_template("page.html")?.render(values)?;
        // Escaping leaves control characters and direction overrides as they are.
        let is_hidden = |c| !matches!(c, '\n' | '\t') && format::is_invisible(c);
        Ok(page.replace("\r\n", "\n").replace(is_hidden, "\u{fffd}"))
    }
}
