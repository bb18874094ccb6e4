//! Reads the whole corpus as a stream: for the two baselines, and for what is worth knowing about
//! the store.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, bail};

use crate::questions::{AnswerFinder, AnswerKey, Query, plain_name};
use crate::store::{Memory, Origin, Target};
use crate::text::bm25::Bm25;
use crate::text::echo::BenchmarkTextFinder;
use crate::text::top_k::TopK;
use crate::text::words;
use crate::{questions as testset, stats};

/// Past the first few hundred memories, only every so many are checked for their language.
const LANGUAGE_SAMPLE: (usize, usize) = (500, 50);

pub struct CorpusScan {
    pub memories: usize,
    /// Memories that only repeat the queries, or hold a report.
    pub benchmark_texts: usize,
    pub share_not_english: f64,
    /// Known answers that name nothing in the store, each with its query's id.
    pub absent_answers: Vec<(String, String)>,
    /// For each query, in how many notes an expected text stands: 0, 1, or 2 for several.
    holders: Vec<usize>,
    /// For each query, positions in the corpus with their scores.
    by_bm25: Vec<Vec<(usize, f64)>>,
    at_random: Vec<Vec<(usize, f64)>>,
}

impl CorpusScan {
    /// None if the target cannot list its corpus.
    pub fn of(
        target: &mut dyn Target,
        queries: &[Query],
        k: usize,
        seed: u64,
    ) -> Result<Option<Self>> {
        let texts = testset::texts(queries);
        let (mut index, echoes) = (Bm25::for_queries(&texts), BenchmarkTextFinder::of(&texts));
        // A query with a known answer may be that answer, word for word.
        let judged = queries.iter().filter(|query| query.needs_judge());
        let judged =
            BenchmarkTextFinder::of(&judged.map(|query| query.text.expose()).collect::<Vec<_>>());
        let mut lotteries: Vec<_> =
            texts.iter().map(|text| (stats::lottery_ticket(seed, text), TopK::new(k))).collect();
        let exact = queries.iter().filter_map(|query| {
            Some((query, query.answers.as_ref().filter(|answers| !answers.by_substring)?))
        });
        let answers: Vec<_> = exact
            .flat_map(|(query, answers)| {
                answers.relevant.iter().map(|(name, _)| (&query.id, name.as_str()))
            })
            .collect();
        let mut unseen: HashSet<String> =
            answers.iter().map(|answer| plain_name(answer.1).into_owned()).collect();
        let mut holders = Holders::of(queries)?;
        let (mut memories, mut benchmark_texts, mut languages) = (0, 0, Vec::new());

        let listed = target.corpus(&mut |memory| {
            let text = memory.text.expose();
            index.add(text);
            let ticket = stats::lottery_ticket(seed, &memory.id);
            for (draw, winners) in &mut lotteries {
                winners.offer(memories, (stats::mix(ticket ^ *draw) >> 11) as f64);
            }
            if !unseen.is_empty() {
                for name in [&memory.id].into_iter().chain(&memory.path) {
                    unseen.remove(&*plain_name(name));
                }
            }
            // Hardly any memory is suspect, so most are searched for the queries only once.
            let is_suspect = echoes.may_be_benchmark_text(text);
            let is_benchmark_text = is_suspect && echoes.is_benchmark_text(text);
            benchmark_texts +=
                usize::from(is_benchmark_text || is_suspect && judged.only_asks(text));
            if is_benchmark_text {
                holders.add(memory, &echoes.without_entries(text));
            } else {
                holders.add(memory, text);
            }
            if memories < LANGUAGE_SAMPLE.0 || memories % LANGUAGE_SAMPLE.1 == 0 {
                let weight = if memories < LANGUAGE_SAMPLE.0 { 1 } else { LANGUAGE_SAMPLE.1 };
                languages
                    .extend(std::iter::repeat_n(words::is_english(text) == Some(false), weight));
            }
            memories += 1;
        })?;
        if listed && memories == 0 {
            bail!(
                "the store is empty: it holds no memories, so there is nothing to measure. Try \
                 --demo"
            );
        }
        let absent = answers.into_iter().filter(|(_, name)| unseen.contains(&*plain_name(name)));
        Ok(listed.then(|| Self {
            memories,
            benchmark_texts,
            share_not_english: stats::mean(languages.into_iter().map(f64::from)),
            absent_answers: absent.map(|(query, name)| (name.to_owned(), query.clone())).collect(),
            holders: holders.counts(),
            by_bm25: index.rank(k),
            at_random: lotteries.into_iter().map(|(_, winners)| winners.into_sorted()).collect(),
        }))
    }

    /// The ids of the queries whose expected text stands in so many notes, where 2 means several.
    pub fn expected_in(&self, notes: usize, queries: &[Query]) -> Vec<String> {
        let holders = queries.iter().zip(&self.holders);
        let named = holders.filter(|&(query, &own)| own == notes && !query.expect.is_empty());
        named.map(|(query, _)| query.id.clone()).collect()
    }

    /// For each query, BM25's list and the random one. A second pass fetches them, so no text is
    /// held meanwhile.
    pub fn baselines(&self, target: &mut dyn Target) -> Result<Vec<[Vec<Memory>; 2]>> {
        let chosen = self.by_bm25.iter().chain(&self.at_random).flatten();
        let mut fetched: BTreeMap<usize, Option<Memory>> =
            chosen.map(|&(position, _)| (position, None)).collect();
        let mut position = 0;
        target.corpus(&mut |memory| {
            fetched.entry(position).and_modify(|slot| *slot = Some(memory.clone()));
            position += 1;
        })?;
        let list = |ranked: &[(usize, f64)], has_scores: bool| -> Vec<Memory> {
            let memory = |&(position, score): &(usize, f64)| {
                Some(Memory { score: has_scores.then_some(score), ..fetched[&position].clone()? })
            };
            ranked.iter().filter_map(memory).collect()
        };
        Ok(self
            .by_bm25
            .iter()
            .zip(&self.at_random)
            .map(|(bm25, random)| [list(bm25, true), list(random, false)])
            .collect())
    }
}

/// Finds the notes in which each query's expected texts stand.
struct Holders<'a> {
    queries: &'a [Query],
    finder: AnswerFinder,
    /// For each query, whether any memory holds an expected text, and the first two notes that do.
    found: Vec<(bool, HashSet<String>)>,
}

impl<'a> Holders<'a> {
    fn of(queries: &'a [Query]) -> Result<Self> {
        let keys: Vec<AnswerKey> = queries.iter().map(AnswerKey::of).collect();
        let found = vec![Default::default(); queries.len()];
        Ok(Self { queries, finder: AnswerFinder::new(&keys)?, found })
    }

    fn add(&mut self, memory: &Memory, own_text: &str) {
        let path = memory.path.as_deref();
        for position in self.finder.find(own_text).answers {
            let (answers, (is_held, notes)) =
                (&self.queries[position].answers, &mut self.found[position]);
            *is_held |= answers.as_ref().is_none_or(|answers| answers.includes(&memory.id, path));
            // With `relevant` as well, a wrong note cannot earn the credit.
            if answers.is_none() && memory.origin == Origin::Note && notes.len() < 2 {
                notes.insert(path.unwrap_or(&memory.id).to_owned());
            }
        }
    }

    fn counts(&self) -> Vec<usize> {
        self.found.iter().map(|(is_held, notes)| notes.len().max(usize::from(*is_held))).collect()
    }
}
