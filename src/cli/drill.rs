use anyhow::Result;
use clap::{Args, value_parser};

use super::Global;
use super::store::VariantFlags;
use crate::drill::{self, pairing, record, view};
use crate::history::History;
use crate::openclaw::{self, LiveAgent, LiveModel};
use crate::remedy::{Steps, Variant, apply};
use crate::store::Options;
use crate::{exit, ui};

const EXAMPLES: &str = "\
Examples:
  openclaw-bench drill
  openclaw-bench drill --change memory-habits    Paired with the last plain drill

It uses your agent's own model, in a private copy, and so costs tokens. It says how many first.";

/// Test whether your agent writes facts down, and looks them up
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Drill {
    #[command(flatten)]
    variant: VariantFlags,
    /// Stop after so many requests to the model
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = value_parser!(u16).range(1..), allow_negative_numbers = true)]
    max_requests: u16,
    /// The agent, where there are several
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
}

impl Drill {
    pub fn run(self, global: &Global) -> Result<()> {
        let resources = global.resources()?;
        let mut history = History::open(&resources)?;
        let agent =
            openclaw::agent(&Options { agent: self.agent, ..Options::default() }, &resources)?;
        if agent.slot_plugin()?.is_some() {
            return Err(exit::refused(
                "the agent's memory is a plugin, and a drill can only follow facts through OpenClaw's own notes",
            ));
        }
        let model = LiveModel::of(&agent)?;
        model.is_remote().then(|| LiveAgent::terminal(&model)).transpose()?;
        let (variant, plain) = (self.variant.variant(Some(&agent))?, Variant::default());
        let steps = Steps::of(variant.as_ref().unwrap_or(&plain), &agent, global.offline)?;
        steps.validate(variant.as_ref().unwrap_or(&plain))?;

        // Only a drill of the same model and set-up shows what the change itself does.
        let today = drill::header(&agent, &plain)?;
        let is_baseline = |earlier: &record::Drill| {
            let is_set_up_alike = earlier.header.store.applied == today.store.applied
                && today.settings.changed_since(&earlier.header.settings).is_empty();
            variant.is_some()
                && earlier.variant.is_none()
                && earlier.model == model.name
                && is_set_up_alike
        };
        let baseline = history
            .before(&today.store.id, &today.id, 1, |record| {
                record.into_drill().filter(is_baseline)
            })?
            .pop();
        if variant.is_some() && baseline.is_none() {
            let command = agent.advice().bench("drill");
            ui::warn(format!(
                "there is no plain drill of this model and set-up to pair with, so nothing can be recommended; run {command} first"
            ));
        }

        let drill = drill::run(&agent, &model, variant.as_ref(), &steps, self.max_requests.into())?;
        // A result that cannot be recorded is still shown.
        let recorded = history.record_drill(&drill);
        let paired = baseline.map(|baseline| pairing::pair(&baseline, &drill));
        let document = view::drill(&drill, paired.as_ref(), &agent.advice().invocation());
        global.print(&view::Summary::new(&drill, paired.as_ref()), |width| {
            document.screen(width.min(80))
        })?;
        let file = apply::recommendation(&agent);
        match variant.zip(paired) {
            Some((variant, paired)) if paired.is_better() => file.write(&variant)?,
            Some((variant, _)) if file.read()?.as_ref() == Some(&variant) => file.remove()?,
            _ => {}
        }
        recorded
    }
}
