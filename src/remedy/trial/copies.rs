//! OpenClaw's variants: which are worth trying, and the private copy in which each is tried.

use anyhow::Result;
use serde_json::json;

use super::Variants;
use crate::check::StoreContents;
use crate::check::record::Cause;
use crate::openclaw::{self, Agent, Session, Source, StateCopy, old_pieces};
use crate::questions::Planted;
use crate::remedy::variant::KEEP_OLD_NOTES;
use crate::remedy::{Steps, Variant};
use crate::store::Target;
use crate::store::consent::{self, IndexConsent};

const MORE_RESULTS: usize = 12;
/// At four characters a token, such a chunk fits in the 700 that the agent is shown.
const SHOWN_TOKENS: u64 = 170;

pub struct Copies<'a> {
    agent: &'a Agent,
    is_offline: bool,
    consent: IndexConsent,
    /// Copies whose index the variants start from: brought up to date, and with the planted notes too.
    reindexed: Option<StateCopy>,
    planted: Option<StateCopy>,
}

impl<'a> Copies<'a> {
    pub fn new(agent: &'a Agent, is_offline: bool) -> Self {
        Self { agent, is_offline, consent: IndexConsent::default(), reindexed: None, planted: None }
    }

    fn steps(&self, variant: &Variant) -> Result<Steps> {
        Steps::of(variant, self.agent, self.is_offline)
    }

    /// A setting that OpenClaw rejects, or a folder that is not there, should stop the run before any work.
    pub fn validate(&self, variant: &Variant) -> Result<()> {
        self.steps(variant)?.validate(variant)
    }

    fn indexed(&self, planted: &[Planted]) -> Result<StateCopy> {
        let files = openclaw::planted_files(self.agent, planted);
        Steps { files, needs_new_index: true, ..self.steps(&Variant::default())? }
            .on_copy(&self.source(), &self.consent)
    }

    fn source(&self) -> Source {
        self.reindexed.as_ref().map_or_else(|| Source::owners(self.agent), StateCopy::source)
    }
}

impl Variants for Copies<'_> {
    fn suggestions(&self, cause: Cause, contents: &StoreContents) -> Vec<Variant> {
        let (agent, settings) = (self.agent, self.agent.search_settings());
        let set =
            |key: &str, value| Variant::setting(format!("{}.{key}", agent.search_key()), value);
        let can_be_tuned = agent.has_old_settings;
        let setting = match cause {
            _ if agent.has_passages() && cause != Cause::NotIndexed => return Vec::new(),
            Cause::RecencyDecay if can_be_tuned => {
                Some(set("query.hybrid.temporalDecay.enabled", json!(false)))
            }
            Cause::CutOff
                if can_be_tuned && settings.at("chunking.tokens").as_u64() > Some(SHOWN_TOKENS) =>
            {
                Some(
                    set("chunking.tokens", json!(SHOWN_TOKENS))
                        .and(&set("chunking.overlap", json!(SHOWN_TOKENS / 5))),
                )
            }
            Cause::ScoreThreshold => Some(set("query.minScore", json!(0))),
            Cause::TooFewResults if settings.result_count() < MORE_RESULTS => {
                Some(set("query.maxResults", json!(MORE_RESULTS)))
            }
            Cause::KeywordTokenizer => Some(set("store.fts.tokenizer", json!("trigram"))),
            Cause::CrowdedOut if settings.searches("sessions") => {
                Some(set("sources", json!(["memory"])))
            }
            Cause::NotIndexed => openclaw::extra_paths_for(agent, &contents.own_notes())
                .map(|paths| set("extraPaths", paths)),
            _ => None,
        };
        let passages = Variant::change(KEEP_OLD_NOTES);
        let may_help = cause >= Cause::CutOff && self.steps(&passages).is_ok();
        may_help.then_some(passages).into_iter().chain(setting).collect()
    }

    fn complete(&self, variant: Variant) -> Variant {
        // `apply` replaces an earlier release's pieces, whatever else it does.
        let has_pieces = !old_pieces::find(&self.agent.workspace()).is_empty();
        if has_pieces { variant.and(&Variant::change(KEEP_OLD_NOTES)) } else { variant }
    }

    fn is_about_matching(&self, variant: &Variant) -> bool {
        variant.settings.keys().any(|key| openclaw::is_about_matching(key))
    }

    fn prepare(&mut self, variants: &[Variant]) -> Result<Vec<usize>> {
        let estimate = |variant: &Variant| {
            let (steps, reindexes) = (self.steps(variant)?, variant.reindexes);
            Ok(if steps.needs_new_index || reindexes {
                steps.estimate(self.agent)
            } else {
                Default::default()
            })
        };
        let estimates = variants.iter().map(estimate).collect::<Result<Vec<_>>>()?;
        self.consent = consent::ask_to_index(&estimates)?;
        if variants.iter().any(|variant| variant.reindexes) {
            self.reindexed = Some(self.indexed(&[])?);
        }
        Ok(estimates.iter().map(|estimate| estimate.texts.len()).collect())
    }

    fn open(&mut self, variant: &Variant, planted: &[Planted]) -> Result<Box<dyn Target>> {
        let mut steps = self.steps(variant)?;
        steps.files.extend(openclaw::planted_files(self.agent, planted));
        if !planted.is_empty() && self.planted.is_none() {
            self.planted = Some(self.indexed(planted)?);
        }
        let with_planted = self.planted.as_ref().filter(|_| !planted.is_empty());
        let source = with_planted.map_or_else(|| self.source(), StateCopy::source);
        Ok(Box::new(Session::start(steps.on_copy(&source, &self.consent)?)?))
    }

    fn index_consent(&self) -> &IndexConsent {
        &self.consent
    }
}
