//! The embedded judge: a cross-encoder's logit and an embedder's cosine, computed in this process.

use std::rc::Rc;

use anyhow::Result;

use super::calibration::Raw;
use super::{Judge, Judgment, Pair, calibration};
use crate::models::encoders;
use crate::models::encoders::{CROSS_ENCODER_ID, EMBEDDER_ID};
use crate::questions::Style;
use crate::record::Caveat;
use crate::resources::Resources;

const PURPOSE: &str = "local-scores";
/// The cache is saved this often, so that an interrupted run goes on from there.
const PAIRS_PER_STEP: usize = 256;

pub struct Local {
    resources: Rc<Resources>,
    has_rated_topics: bool,
}

impl Local {
    pub fn new(resources: &Rc<Resources>) -> Self {
        Self { resources: resources.clone(), has_rated_topics: false }
    }

    /// The two scores are cached, not the rating, so that a new calibration needs no new run of the
    /// models.
    fn raw_scores(&self, pairs: &[(&str, &str)]) -> Result<Vec<Raw>> {
        let Resources { cache, models, .. } = &*self.resources;
        let inputs = |index: usize| [CROSS_ENCODER_ID, EMBEDDER_ID, pairs[index].0, pairs[index].1];
        let mut raw: Vec<Option<Raw>> = (0..pairs.len())
            .map(|index| cache.get(PURPOSE, &inputs(index)))
            .collect::<Result<_>>()?;
        let mut missing: Vec<usize> =
            (0..pairs.len()).filter(|&index| raw[index].is_none()).collect();
        if missing.is_empty() {
            return Ok(raw.into_iter().flatten().collect());
        }
        // Equal excerpts then fall in one step, where they are embedded once.
        missing.sort_by_key(|&index| (pairs[index].1, pairs[index].0));
        let query_vectors =
            models.embed(&missing.iter().map(|&index| pairs[index].0).collect::<Vec<_>>())?;
        models.prepare_cross_encoder()?;

        let progress = self.resources.progress.task("Judging", missing.len());
        for (step, query_vectors) in
            missing.chunks(PAIRS_PER_STEP).zip(query_vectors.chunks(PAIRS_PER_STEP))
        {
            let texts: Vec<_> = step.iter().map(|&index| pairs[index]).collect();
            let vectors = models.embed(&texts.iter().map(|pair| pair.1).collect::<Vec<_>>())?;
            for (position, logit) in models.logits(&texts)?.into_iter().enumerate() {
                let scores = Raw {
                    logit: logit.into(),
                    cosine: encoders::cosine(&query_vectors[position], &vectors[position]),
                };
                cache.put_later(PURPOSE, &inputs(step[position]), &scores)?;
                raw[step[position]] = Some(scores);
            }
            cache.save()?;
            progress.inc(step.len() as u64);
        }
        Ok(raw.into_iter().flatten().collect())
    }
}

impl Judge for Local {
    fn id(&self) -> String {
        calibration::ID.to_owned()
    }

    fn rate(&mut self, pairs: &[Pair<'_>]) -> Result<Vec<Judgment>> {
        let with_hint = |pair: &Pair<'_>| {
            let query = pair.query.as_str();
            pair.hint.map_or_else(|| query.to_owned(), |hint| format!("{query} {hint}"))
        };
        let queries: Vec<String> = pairs.iter().map(with_hint).collect();
        let texts: Vec<_> = queries
            .iter()
            .zip(pairs)
            .map(|(query, pair)| (query.as_str(), pair.excerpt.as_str()))
            .collect();
        let (judgments, styles): (_, Vec<_>) =
            calibration::judgments(pairs, &self.raw_scores(&texts)?).into_iter().unzip();
        self.has_rated_topics |= styles.contains(&Style::Topical);
        Ok(judgments)
    }

    fn caution(&self) -> Option<Caveat> {
        let message = "A small model's ratings of topical queries are rough, and lean towards \
                       vector search. --probes needs no judge.";
        self.has_rated_topics.then(|| Caveat::new("rough-judge", message))
    }
}
