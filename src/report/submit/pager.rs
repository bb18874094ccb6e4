//! Shows a report a screen at a time, so that its summary is read before it scrolls away.

use anyhow::Result;
use console::Term;

use super::plan::Plan;
use crate::exit;
use crate::ui::consent::{Proposal, Terminal};

const USUAL_SIZE: (u16, u16) = (24, 80);
const ERASE_LINE: &str = "\r\x1b[K";

/// The summary, then every field, unless the reader skips them.
pub fn page(terminal: &Terminal, plan: &Plan) -> Result<()> {
    let size = Term::stdout().size_checked().or_else(|| Term::stderr().size_checked());
    let (rows, columns) = size.unwrap_or(USUAL_SIZE);
    let (room, text) = (usize::from(rows).saturating_sub(2), plan.summary() + &plan.fields());
    let (lines, mut used) = (text.lines().count(), 0);
    for (number, line) in text.lines().enumerate() {
        let height = line.len().div_ceil(usize::from(columns).max(1)).max(1);
        if used > 0 && used + height > room {
            let left = lines - number;
            terminal.show(&format!("-- {left} more lines: Space shows them, q skips them --"))?;
            let key = terminal.read_key()?;
            terminal.show(ERASE_LINE)?;
            match key {
                None => return Err(exit::refused(format!("stopped; {}", Plan::DECLINED))),
                Some('q' | 'Q') => return Ok(()),
                Some(_) => used = 0,
            }
        }
        terminal.show(&format!("{line}\n"))?;
        used += height;
    }
    Ok(())
}
