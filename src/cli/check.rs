use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use clap::Args;

use super::flags::TargetFlags;
use super::model_flags::ReaderFlags;
use super::store::QuestionFlags;
use super::{Global, show, store};
use crate::check::summary::CheckSummary;
use crate::check::view::CheckView;
use crate::check::watch::Watch;
use crate::check::{Checker, findings, record};
use crate::history::History;
use crate::resources::Resources;
use crate::store::{Invocation, Options};
use crate::text::format;
use crate::view::Document;
use crate::{answers, exit, systems, ui};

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
    /// Leave the agent's past conversations unread. By default their tool calls are counted
    #[arg(long)]
    no_conversations: bool,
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

/// The check of one agent.
struct Checked {
    record: record::Check,
    summary: CheckSummary,
    invocation: Invocation,
    /// What `--quiet` has to say.
    alarms: Vec<String>,
    /// Why the command fails, though there is a result to show.
    failure: Option<anyhow::Error>,
}

impl Checked {
    fn view(&self) -> CheckView<'_> {
        CheckView::new(&self.record, &self.summary, &self.invocation)
    }
}

impl Check {
    fn check(&self, options: &Options, resources: &Rc<Resources>) -> Result<Checked> {
        let (mut history, key) = (History::open(resources)?, resources.home.key()?);
        let mut testset = self.questions.read()?;
        let reader = self.reader.reader(options, resources)?;
        let (place, mut target) = systems::open_agent(options, resources)?;
        let watch = Watch::new(history.checks_of(&place.id(&key))?, &resources.home, &place)?;
        testset.iter_mut().for_each(|testset| watch.recall_answers(testset));
        let checker = Checker { resources, place: &place };
        let input = self.questions.prepare(testset, &checker, &mut *target)?;
        let caveat = reader.as_ref().map(|_| input.caveat_on_reading()).transpose()?.flatten();
        let mut outcome = checker.check(&mut *target, input, true)?;
        if let Some(review) = (!self.no_conversations).then(|| target.conversations()).flatten() {
            outcome.record.conversations = review.counts;
            outcome.health.faults.extend(review.findings);
            outcome.record.header.caveats.extend(review.caveats);
        }
        outcome.record.header.findings = findings::find(&outcome, |code| target.remedy(code));
        let invocation = target.info().invocation;
        drop(target);
        if let Some(reader) = &reader {
            let cases = outcome.input.cases(&outcome.lists[0]);
            outcome.record.header.answers = answers::measure(&[cases], reader, &key)?.pop();
            outcome.record.header.caveats.extend(caveat);
        }

        let mut summary = outcome.summary();
        let (mut record, input) = (outcome.record, outcome.input);
        // An answer that cannot be matched may have been deleted, so it does not pass a bar.
        let asked = record.items.len().max(1) as f64;
        let share = summary.lowest_share(&record) * asked / (asked + input.unmatched as f64);
        let missed_bar = self.fail_under.filter(|&least| share < least - 1e-9);
        record.is_accepted = self.accept && missed_bar.is_none();
        let review = watch.review(&mut record, &input.contents.notes, input.facts.as_ref())?;
        summary.since = review.since;
        // Said once, since another agent may simply have the same notes.
        let stranded = if watch.is_first_check() { input.stranded } else { Vec::new() };
        let alarms = [stranded, review.alarms].concat();
        let alarms = if self.quiet && !self.accept { alarms } else { Vec::new() };
        let refusal = match missed_bar {
            Some(least) => Some(format!("--fail-under: found is {share:.4}, under {least}")),
            None => alarms.first().map(|_| {
                format!("the agent's memory has got worse; {} shows more", invocation.of("check"))
            }),
        };
        // A result that cannot be recorded is still shown.
        let failure = history.record_check(&record).err().or(refusal.map(exit::refused));
        store::remember_testset(self.questions.testset.as_deref(), resources, &place);
        Ok(Checked { record, summary, invocation, alarms, failure })
    }

    fn print(&self, checked: &Checked) -> Result<()> {
        let agent = checked
            .summary
            .agent
            .as_ref()
            .map(|agent| format!("Agent {agent}: "))
            .unwrap_or_default();
        let line = |alarm: &String| format::printable(&format!("{agent}{alarm}")) + "\n";
        ui::print(&if self.quiet {
            checked.alarms.iter().map(line).collect()
        } else {
            checked.view().screen(ui::width())
        })
    }

    pub fn run(self, global: &Global) -> Result<()> {
        let resources = global.resources_with(self.quiet)?;
        let options = self.target.clone().owners_options(self.questions.read()?.as_ref());
        let several = store::several_agents(&options, &resources)?;
        let agents = several
            .clone()
            .map_or(vec![options.agent.clone()], |ids| ids.into_iter().map(Some).collect());
        let (mut all, mut failures) = (Vec::new(), Vec::new());
        for agent in agents {
            let named = |error: anyhow::Error| match agent.as_ref().filter(|_| several.is_some()) {
                Some(agent) => error.context(format!("agent {}", format::printable(agent))),
                None => error,
            };
            // One agent's failure does not cost the others their check.
            match self.check(&Options { agent: agent.clone(), ..options.clone() }, &resources) {
                Ok(mut checked) => {
                    if !global.json {
                        ui::print(if all.is_empty() || self.quiet { "" } else { "\n" })?;
                        self.print(&checked)?;
                    }
                    failures.extend(checked.failure.take().map(named));
                    all.push(checked);
                }
                Err(error) => failures.push(named(error)),
            }
        }
        let is_news = all.iter().any(|checked| !self.quiet || !checked.alarms.is_empty());
        let summaries: Vec<_> = all.iter().map(|checked| &checked.summary).collect();
        match several {
            _ if !global.json || !is_news => {}
            Some(_) => ui::print_json(&summaries)?,
            None => ui::print_json(summaries[0])?,
        }
        show::write_private_page(
            self.html.as_deref().filter(|_| !all.is_empty()),
            &resources,
            || {
                let mut page = Document::default();
                all.iter().for_each(|checked| page.append(checked.view().document()));
                page.page()
            },
        )?;
        failures.sort_by_key(exit::code_of);
        let worst = failures.pop();
        failures.iter().for_each(|failure| ui::error(ui::causes(failure)));
        worst.map_or(Ok(()), Err)
    }
}
