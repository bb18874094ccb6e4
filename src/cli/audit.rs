use anyhow::{Result, bail};
use clap::Args;

use super::Global;
use super::flags::TargetFlags;
use crate::history::History;
use crate::rate::audit;
use crate::rate::view::judges;
use crate::text::format;
use crate::ui::consent::Terminal;
use crate::{exit, systems, ui};

/// Rate a sample of a run's results yourself, and see how far the judge agrees
#[derive(Args)]
#[command(
    after_help = "Example:\n  openclaw-bench audit latest\n\nStop with q; the same command goes \
        on from there."
)]
pub struct Audit {
    /// A run's id, `latest` or `previous`
    run: String,
    /// How many results to rate
    #[arg(long, value_name = "N", default_value_t = 40,
        value_parser = clap::value_parser!(u32).range(1..))]
    sample: u32,
    #[command(flatten)]
    target: TargetFlags,
}

impl Audit {
    pub fn run(self, global: &Global) -> Result<()> {
        let resources = global.resources()?;
        let mut history = History::open(&resources)?;
        let run = history.find(&self.run)?;
        let items = audit::shuffled(&run);
        if items.is_empty() {
            return Err(exit::refused(format!(
                "no judge rated a result in run {}, or its queries were private and are not kept, \
                 so there is nothing to audit",
                run.header.id
            )));
        }
        let mut ratings = history.audit_ratings(&run)?;
        ratings.retain(|name, _| items.iter().any(|item| item.name() == *name));
        let mut sample = items.len().min(self.sample as usize);

        if ratings.len() < sample {
            let terminal = Terminal::require("an audit")?;
            let mut options = self.target.options(None);
            options.demo |= run.header.store.demo && options.db.is_none();
            let mut target = systems::locate(&options, &resources)?.open()?;
            let excerpts = audit::fetch(
                &run,
                &items,
                &mut *target,
                &resources.home.key()?,
                &*resources.progress,
            )?;
            drop(target);
            let gone = excerpts.iter().filter(|excerpt| excerpt.is_none()).count();
            if gone == items.len() {
                bail!(
                    "this store holds none of run {}'s results; name the store that was measured, \
                     as you did for `rate`",
                    run.header.id
                );
            } else if gone > 0 {
                ui::warn(format!(
                    "{} changed or went since the run, and will be left out",
                    format::count(gone, "result")
                ));
            }
            let unrated =
                items.iter().zip(&excerpts).filter(|(item, _)| !ratings.contains_key(&item.name()));
            let to_rate: Vec<_> =
                unrated.filter_map(|(item, excerpt)| Some((item, excerpt.as_ref()?))).collect();
            sample = sample.min(ratings.len() + to_rate.len());

            for (item, excerpt) in to_rate {
                if ratings.len() >= sample {
                    break;
                }
                let query = item.query.redacted_text();
                let question = judges::audit_question(ratings.len() + 1, sample, &query, excerpt);
                terminal.show(&format!("\n{} ", question.screen(ui::width()).trim_end()))?;
                let key = read_choice(&terminal)?;
                terminal.show(&format!("{key}\n"))?;
                match key.to_digit(10) {
                    Some(rating) => {
                        history.record_audit(
                            &run,
                            &item.query.id,
                            &item.result.memory,
                            rating as u8,
                        )?;
                        ratings.insert(item.name(), rating as u8);
                    }
                    None if key == 'q' => break,
                    None => {}
                }
            }
            terminal.show("\n")?;
        }
        let result = audit::summarise(&run, &ratings, sample.max(ratings.len()));
        global.print(&result, |width| judges::audit(&result).screen(width))
    }
}

fn read_choice(terminal: &Terminal) -> Result<char> {
    loop {
        if let key @ ('1'..='5' | 's' | 'q') =
            terminal.read_key()?.unwrap_or('q').to_ascii_lowercase()
        {
            return Ok(key);
        }
    }
}
