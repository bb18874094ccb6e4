//! What one wide search says about a miss: the list that the agent would get with one thing changed.

use jiff::Timestamp;

use super::Agent;
use super::contents::Contents;
use super::hits::Hit;
use crate::host::notes::date_in_name;
use crate::store::{ArmSearch, BY_KEYWORDS, BY_MEANING, Memory, Step, Trace};
use crate::text::words;

const NO_DECAY: &str = "no-decay";
const NO_THRESHOLD: &str = "no-threshold";

pub fn arms(contents: &Contents, can_experiment: bool) -> Vec<String> {
    let settings = &contents.settings;
    let others =
        [(NO_DECAY, settings.half_life().is_some()), (NO_THRESHOLD, settings.threshold() > 0.0)];
    let others = others.into_iter().filter(|arm| arm.1 && can_experiment).map(|arm| arm.0);
    ["configured"].into_iter().chain(others).map(str::to_owned).collect()
}

pub struct Candidates<'a> {
    /// In OpenClaw's order, with no threshold.
    pub hits: &'a [Hit],
    pub contents: &'a Contents,
    pub agent: &'a Agent,
}

impl Candidates<'_> {
    /// By how much the hit's score has been multiplied for its age.
    fn decay(&self, hit: &Hit) -> f64 {
        let is_in_memory = hit.path.starts_with("memory/") || hit.path.contains("/memory/");
        let written = match date_in_name(&hit.path).filter(|_| is_in_memory) {
            None if hit.path.starts_with("memory/") || !hit.path.contains('/') => None,
            None => (self.agent.workspace().join(&hit.path).metadata().ok())
                .and_then(|file| Timestamp::try_from(file.modified().ok()?).ok()),
            dated => dated,
        };
        let days = written.map_or(0.0, |written| {
            Timestamp::now().duration_since(written).as_secs_f64() / 86_400.0
        });
        self.contents
            .settings
            .half_life()
            .map_or(1.0, |half_life| 0.5f64.powf(days.max(0.0) / half_life))
    }

    fn without_decay(&self) -> Vec<(&Hit, f64)> {
        let mut hits: Vec<_> =
            self.hits.iter().map(|hit| (hit, hit.score / self.decay(hit))).collect();
        hits.sort_by(|a, b| b.1.total_cmp(&a.1));
        hits
    }

    fn as_ranked(&self) -> Vec<(&Hit, f64)> {
        self.hits.iter().map(|hit| (hit, hit.score)).collect()
    }

    pub fn list(&self, search: &ArmSearch<'_>) -> Vec<Memory> {
        let arm = &arms(self.contents, true)[search.arm];
        let mut hits = if arm == NO_DECAY { self.without_decay() } else { self.as_ranked() };
        hits.retain(|(hit, _)| !search.without.contains(&hit.path));
        let threshold =
            if arm == NO_THRESHOLD { f64::MIN } else { self.contents.settings.threshold() };
        // Where nothing passes the threshold, OpenClaw returns the keyword hits all the same.
        let has_any = hits.iter().any(|hit| hit.1 >= threshold);
        hits.retain(
            |(hit, score)| if has_any { *score >= threshold } else { hit.text_score > Some(0.0) },
        );
        hits.iter().take(search.k).map(|(hit, _)| self.contents.chunks.expand(hit)).collect()
    }

    /// Follows the best placed of some chunks through the ranking.
    pub fn trace(&self, query: &str, ids: &[String], has_vectors: bool) -> Trace {
        let Contents { settings, chunks, .. } = self.contents;
        let step = |name, hits: Vec<(&Hit, f64)>| {
            let place = hits.iter().position(|(hit, _)| {
                ids.contains(&chunks.chunk_of(hit).map_or(String::new(), |chunk| chunk.id.clone()))
            });
            Step { name, rank: place.map(|at| at + 1), score: place.map(|at| hits[at].1) }
        };
        let leg = |name, score: fn(&Hit) -> Option<f64>| {
            let mut hits: Vec<_> =
                self.hits.iter().filter_map(|hit| Some((hit, score(hit)?))).collect();
            hits.retain(|hit| hit.1 > 0.0);
            hits.sort_by(|a, b| b.1.total_cmp(&a.1));
            step(name, hits)
        };
        let by_meaning = has_vectors.then(|| leg(BY_MEANING, |hit| hit.vector_score));
        let by_keywords = leg(BY_KEYWORDS, |hit| hit.text_score);
        let ageless =
            settings.half_life().map(|_| step("if age did not count", self.without_decay()));
        // The trigram tokenizer finds a run of three or more characters wherever it stands.
        let mut runs = query
            .split(|c: char| !c.is_alphanumeric())
            .filter(|run| run.contains(words::is_unsegmented));
        let holds = |run: &str| {
            run.chars().count() >= 3
                && chunks
                    .all
                    .iter()
                    .any(|chunk| ids.contains(&chunk.id) && chunk.text.expose().contains(run))
        };
        let cannot_split = settings.at("store.fts.tokenizer") == "unicode61"
            && by_keywords.rank.is_none()
            && runs.any(holds);
        Trace {
            legs: by_meaning.into_iter().chain([by_keywords]).collect(),
            stages: ageless.into_iter().chain([step("in the end", self.as_ranked())]).collect(),
            threshold: Some(settings.threshold()),
            cannot_split,
        }
    }
}
