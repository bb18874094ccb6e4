//! The owner's demo: invented daily notes with real questions, behind a stand-in for OpenClaw's search.
//! With `keep-old-notes`, the real passage code answers.

mod search;

use std::rc::Rc;

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

use self::search::Ranking;
use crate::privacy::MemoryText;
use crate::questions::{Planted, TestSet};
use crate::record::{AppliedRemedy, Caveat, Engine};
use crate::store::consent::QuestionConsent;
use crate::store::{
    IndexHealth, Invocation, Memory, NotIndexedReason, Note, Period, SearchResults, Shown, Store,
    StoreLocation, StoreStats, SystemInfo, Target, Trace,
};
use crate::{exit, host, passages};

pub const NAME: &str = "demo";
/// Each note follows a line `=== PATH`, or `=== AGE` for the daily note of so many days ago.
const NOTES: &str = include_str!("../../../testsets/demo-notes.md");
const QUESTIONS: &str = include_str!("../../../testsets/demo-questions.csv");
/// The one that `explain` takes if it is given none.
pub const FIRST_QUESTION: &str = "insurer";
/// The code of the caveat that every result of the demo carries.
pub const STAND_IN: &str = "stand-in";
const PROMPT_FILE: &str = "MEMORY.md";
const ARMS: [(&str, Ranking); 3] = [
    ("configured", Ranking { fades: true, has_minimum: true }),
    ("no-decay", Ranking { fades: false, has_minimum: true }),
    ("no-threshold", Ranking { fades: true, has_minimum: false }),
];

pub struct Located;

impl Store for Located {
    fn location(&self) -> StoreLocation {
        StoreLocation { demo: true, ..StoreLocation::new(NAME, "invented daily notes") }
    }

    fn statistics(&mut self, _: &Period, _: bool) -> Result<StoreStats> {
        Err(exit::usage("these notes make no report; `collect --demo` has a store that does"))
    }

    fn open(self: Box<Self>) -> Result<Box<dyn Target>> {
        Ok(Box::new(Demo::new(false, &[])))
    }
}

pub fn questions() -> Result<TestSet> {
    TestSet::parse(QUESTIONS, "csv")
}

fn day(age: u32) -> String {
    (Timestamp::now() - SignedDuration::from_hours(24 * i64::from(age)))
        .strftime("%Y-%m-%d")
        .to_string()
}

fn note(path: String, text: String) -> Note {
    let (text, folder) = (MemoryText::new(text), path.split_once('/').map(|(folder, _)| folder));
    Note {
        gap: folder
            .filter(|&folder| folder != "memory")
            .map(|folder| NotIndexedReason::Folder(folder.to_owned())),
        in_prompt: (path == PROMPT_FILE).then(|| text.clone()),
        ..Memory {
            created: host::notes::date_in_name(&path),
            path: Some(path.clone()),
            ..Memory::new(path, text)
        }
        .into()
    }
}

pub struct Demo {
    notes: Rc<[Note]>,
    chunks: Vec<Memory>,
    has_passages: bool,
}

impl Demo {
    pub fn new(has_passages: bool, planted: &[Planted]) -> Self {
        let written =
            NOTES.split("=== ").filter_map(|note| note.split_once('\n')).map(|(name, text)| {
                match name.parse() {
                    Ok(age) => {
                        note(format!("memory/{}.md", day(age)), format!("# {}\n\n{text}", day(age)))
                    }
                    Err(_) => note(name.to_owned(), text.to_owned()),
                }
            });
        let planted = planted.iter().enumerate().map(|(number, memory)| {
            let date = memory.age_days.map(|age| day(age) + "-").unwrap_or_default();
            note(format!("memory/{date}{number}.md"), memory.text.expose().to_owned())
        });
        let notes: Rc<[Note]> = written.chain(planted).collect();
        // No note is longer than OpenClaw's chunks, and it indexes MEMORY.md item by item.
        let chunks =
            notes.iter().filter(|note| note.gap.is_none()).flat_map(|Note { memory, .. }| {
                let item = |(line, text)| Memory {
                    id: format!("{PROMPT_FILE}#L{line}"),
                    text: MemoryText::new(text),
                    ..memory.clone()
                };
                match memory.id == PROMPT_FILE {
                    true => (1..).zip(memory.text.expose().lines()).map(item).collect(),
                    false => vec![memory.clone()],
                }
            });
        Self { chunks: chunks.collect(), notes, has_passages }
    }

    fn stock(&self, query: &str) -> Shown {
        let memories = search::search(query, &self.chunks, ARMS[0].1, search::RESULTS);
        Shown { characters: memories.iter().map(search::output_length).sum(), memories }
    }

    fn passages(&self, query: &str) -> Option<Shown> {
        let indexed = self.notes.iter().filter(|note| note.gap.is_none());
        let notes: Vec<_> = indexed
            .map(|note| passages::Note {
                path: note.memory.id.clone(),
                text: note.memory.text.clone(),
            })
            .collect();
        let output = passages::by_keywords(
            query,
            &notes,
            TimeZone::UTC.to_datetime(Timestamp::now()).date(),
        )?;
        let memory = |passage: passages::ShownPassage| Memory {
            created: host::notes::date_in_name(&passage.path),
            path: Some(passage.path.clone()),
            ..Memory::new(
                format!("{}#L{}-L{}", passage.path, passage.first_line, passage.last_line),
                passage.text,
            )
        };
        Some(Shown {
            characters: output.chars().count(),
            memories: passages::parse(&output)?.passages.into_iter().map(memory).collect(),
        })
    }
}

impl Target for Demo {
    fn info(&self) -> SystemInfo {
        SystemInfo {
            engine: Engine::Replica,
            default_k: Some(search::RESULTS),
            invocation: Invocation { after: " --demo".to_owned(), ..Invocation::default() },
            applied: Some(
                self.has_passages.then_some(AppliedRemedy::KeepOldNotes).into_iter().collect(),
            ),
            ..SystemInfo::live(ARMS.map(|arm| arm.0.to_owned()).into())
        }
    }

    fn ask(&mut self, queries: &[&str], _: &QuestionConsent) -> Result<Vec<Shown>> {
        let shown = |query: &&str| {
            self.has_passages
                .then(|| self.passages(query))
                .flatten()
                .unwrap_or_else(|| self.stock(query))
        };
        Ok(queries.iter().map(shown).collect())
    }

    fn search(&mut self, queries: &[&str], k: usize) -> Result<Vec<SearchResults>> {
        let lists = |query| ARMS.map(|arm| search::search(query, &self.chunks, arm.1, k)).into();
        Ok(queries
            .iter()
            .map(|query| SearchResults { lists: lists(query), latency_ms: None })
            .collect())
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        self.chunks.iter().for_each(visit);
        Ok(true)
    }

    fn notes(&mut self) -> Result<Option<Rc<[Note]>>> {
        Ok(Some(self.notes.clone()))
    }

    fn trace(&mut self, query: &str, ids: &[String]) -> Result<Option<Trace>> {
        Ok(Some(search::trace(query, &self.chunks, ids)))
    }

    fn health(&mut self, _: usize) -> Result<IndexHealth> {
        let message = "The search is a stand-in that follows OpenClaw's published rules.";
        Ok(IndexHealth { notes: vec![Caveat::new(STAND_IN, message)], ..IndexHealth::default() })
    }

    fn remedy(&self, code: &str) -> Option<String> {
        let is_of_ranking =
            ["recency-decay", "cut-off", "score-threshold", "too-few-results"].contains(&code);
        is_of_ranking.then(|| format!("{} tests a remedy.", self.info().invocation.of("try")))
    }
}
