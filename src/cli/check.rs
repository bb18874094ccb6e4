use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::flags::TargetFlags;
use super::model_flags::ReaderFlags;
use super::store::QuestionFlags;
use super::{Global, show, store};
use crate::check::watch::Watch;
use crate::check::{page, screen};
use crate::history::History;
use crate::{answers, exit, ui};

const EXAMPLES: &str = "\
Examples:
  openclaw-bench check
  openclaw-bench check --testset questions.csv --html check.html
  openclaw-bench check --quiet";

/// See how much of your notes the agent gets back, and why not
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Check {
    #[command(flatten)]
    questions: QuestionFlags,
    /// Make this run the baseline that later checks are compared with
    #[arg(long)]
    accept: bool,
    /// For cron: print nothing unless something broke since the baseline, and then exit with 1
    #[arg(long, short)]
    quiet: bool,
    /// Exit with 1 if a smaller share is found, as in found=0.8
    #[arg(long, value_name = "found=VALUE", value_parser = parse_gate)]
    fail_under: Option<f64>,
    /// Also write a page with every miss. It quotes your notes, so only you can read the file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    reader: ReaderFlags,
}

fn parse_gate(text: &str) -> Result<f64, &'static str> {
    let value = text.strip_prefix("found=").and_then(|value| value.trim().parse().ok());
    value
        .filter(|value| (0.0..=1.0).contains(value))
        .ok_or("write found= and a share from 0 to 1, as in found=0.8")
}

impl Check {
    pub fn run(self, global: &Global) -> Result<()> {
        let resources = global.resources_with(self.quiet)?;
        let mut history = History::open(&resources)?;
        let mut testset = self.questions.read()?;
        let options = self.target.options(testset.as_ref());
        let reader = self.reader.reader(&options, &resources)?;
        let (place, mut target) = store::open(&options, &resources)?;
        let earlier = history.checks_of(&place.id(&resources.home.key()?))?;
        let watch = Watch::new(earlier, &resources.home, &place)?;
        testset.iter_mut().for_each(|testset| watch.recall_answers(testset));
        let checker = store::checker(&resources, &place);
        let prepared = self.questions.prepare(testset, &checker, &mut *target)?;
        let caveat = reader.as_ref().map(|_| prepared.caveat_on_reading()).transpose()?.flatten();
        let mut checked = checker.check(&mut *target, prepared, true)?;
        checked.record.header.findings =
            crate::check::findings::find(&checked, |code| target.remedy(code));
        drop(target);
        if let Some(reader) = &reader {
            let cases = checked.prepared.cases(&checked.today);
            checked.record.header.answers =
                answers::measure(&[cases], reader, &resources.home.key()?)?.pop();
            checked.record.header.caveats.extend(caveat);
        }

        let mut summary = checked.summary();
        let share = summary.found.estimate.mean;
        let missed_bar = self.fail_under.filter(|&least| share < least - 1e-9);
        checked.record.is_accepted = self.accept && missed_bar.is_none();
        let (notes, facts) = (&checked.prepared.library.notes, checked.prepared.facts.as_ref());
        let review = watch.review(&mut checked.record, notes, facts)?;
        summary.since = review.since;
        let check = &checked.record;
        // A result that cannot be recorded is still shown.
        let recorded = history.record_check(check);
        store::remember_testset(self.questions.testset.as_deref(), &resources, &place);
        let broken = if self.quiet && !self.accept { review.alarms } else { Vec::new() };
        if !self.quiet || global.json && !broken.is_empty() {
            global.print(&summary, |width| screen::check(check, &summary, width))?;
        } else {
            ui::print(
                &broken
                    .iter()
                    .map(|line| crate::text::format::printable(line) + "\n")
                    .collect::<String>(),
            )?;
        }
        recorded?;
        show::write_private_page(self.html.as_deref(), &resources, || {
            page::check(check, &summary)
        })?;

        match missed_bar {
            Some(least) => {
                Err(exit::refused(format!("--fail-under: found is {share:.4}, under {least}")))
            }
            None if broken.is_empty() => Ok(()),
            None => Err(exit::refused(
                "the agent's memory has got worse; `openclaw-bench check` shows more",
            )),
        }
    }
}
