use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::flags::{JudgeFlags, MeasureFlags, TargetFlags};
use super::questions::AnswerFlags;
use super::{Global, flags, store};
use crate::check::record::Source;
use crate::check::why_not::{Unanswered, WhyNot};
use crate::check::{CheckInput, Checker, StoreContents};
use crate::history::History;
use crate::history::Record;
use crate::privacy::QueryText;
use crate::questions::saved::SavedQuestions;
use crate::questions::{KnownAnswers, Query, TestSet, facts, saved as questions};
use crate::rate::explain::{self, Explanation};
use crate::rate::view::judges;
use crate::resources::Resources;
use crate::store::{Options, StoreLocation};
use crate::systems::demo;
use crate::{exit, openclaw, systems, ui};

const EXAMPLES: &str = "\
Examples:
  openclaw-bench explain \"Who services the boiler?\" --expect \"Ashgrove Heating\"
  openclaw-bench explain --demo
  openclaw-bench explain S03 --demo";

/// See why the agent misses one answer
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    /// A question, or the id of one that is saved or was asked in the last run
    #[arg(required_unless_present = "demo")]
    query: Option<String>,
    #[command(flatten)]
    answer: AnswerFlags,
    /// The test set in which to look it up [default: the last one used, then the standard one]
    #[arg(long, value_name = "FILE")]
    testset: Option<PathBuf>,
    /// With no --expect, show each part of OpenClaw's ranking, as for other systems
    #[arg(long)]
    ablation: bool,
    #[command(flatten)]
    measure: MeasureFlags,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    judge: JudgeFlags,
}

#[derive(Serialize)]
struct Both<T> {
    #[serde(flatten)]
    arms: Option<Explanation>,
    #[serde(flatten)]
    why: T,
}

/// The question that `text` names, and those that it stands among.
fn look_up(
    text: &str,
    given: Option<TestSet>,
    (options, place): (&Options, &StoreLocation),
    resources: &Rc<Resources>,
) -> Result<Option<(Query, Vec<Query>)>> {
    let contents = || StoreContents::read(&mut *systems::locate(options, resources)?.open_notes()?);
    let is_generated = |prefix: &str| {
        text.strip_prefix(prefix).is_some_and(|rest| {
            rest.len() >= 8 && rest.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    };
    let last_path = store::last_testset(resources, place).read()?;
    let mut sets = Vec::new();
    if let Some(mut testset) = given.or_else(|| store::read_private(&last_path?).ok()) {
        if testset.queries.iter().any(|query| query.id == text || query.text.expose() == text) {
            contents()?.adopt_answers(&mut testset)?;
        }
        testset.make_private_if_it_quotes();
        sets.push(testset.queries);
    }
    sets.extend([
        SavedQuestions::of(&resources.home, place.name()).list()?,
        TestSet::standard().queries,
    ]);
    if place.system == demo::NAME {
        sets.push(demo::questions()?.queries);
    }
    if is_generated(facts::ID_PREFIX) {
        let contents = contents()?;
        let all = contents.facts(&resources.home.key()?);
        sets.push(all.questions(&Vec::from_iter(all.all.iter().find(|fact| fact.id == text))));
    }
    for set in sets {
        if let Some(query) =
            set.iter().find(|query| query.id == text || query.text.expose() == text)
        {
            return Ok(Some((query.clone(), set)));
        }
    }
    let was_asked = match History::open(resources)?
        .before(&place.id(&resources.home.key()?), "", 1, Some)?
        .pop()
    {
        Some(Record::Run(run)) => match run.queries.into_iter().find(|query| query.id == text) {
            Some(asked) if asked.text.is_empty() => true,
            Some(asked) => {
                return Ok(Some((
                    Query {
                        text: QueryText::public(asked.text),
                        style: asked.style,
                        ..Query::default()
                    },
                    Vec::new(),
                )));
            }
            None => false,
        },
        Some(Record::Check(check)) => check.all_items().any(|item| item.id == text),
        Some(Record::Drill(_)) | None => false,
    };
    match was_asked || is_generated(facts::ID_PREFIX) || is_generated(questions::ID_PREFIX) {
        true => Err(exit::usage(format!(
            "{text} is the id of a question that is no longer at hand; name its file with --testset, or give its text"
        ))),
        false => Ok(None),
    }
}

impl Explain {
    pub fn run(self, global: &Global) -> Result<()> {
        let text = self.query.as_deref().unwrap_or(demo::FIRST_QUESTION).trim();
        if text.is_empty() {
            return Err(exit::usage("the query is empty; give its text, or an id such as S03"));
        }
        let (resources, flagged) = (global.resources()?, self.answer.query(text)?);
        let testset =
            self.testset.as_deref().map(|path| flags::load_testset(Some(path))).transpose()?;
        // The standard set is about the demo store of `rate`.
        let is_standard = TestSet::standard()
            .queries
            .iter()
            .any(|query| query.id == text || query.text.expose() == text);
        let options = match is_standard {
            true => self.target.options(testset.as_ref()),
            false => self.target.owners_options(testset.as_ref()),
        };
        let mut judge = self.judge.create(&options, &resources)?;
        let place = systems::locate(&options, &resources)?.location();
        let typed = || (Query { text: QueryText::public(text), ..Query::default() }, Vec::new());
        let (mut query, mut others) =
            look_up(text, testset, (&options, &place), &resources)?.unwrap_or_else(typed);
        if let Some(flagged) = flagged {
            query = Query { text: QueryText::private(query.text.expose()), ..flagged };
        }
        let mut arms = || {
            explain::explain(
                &mut self.measure.bench(&options, true, &resources)?,
                query.clone(),
                &mut *judge,
            )
        };
        let has_no_text = query.expect.is_empty() && query.stale.is_empty();
        if has_no_text
            && (self.ablation || ![openclaw::NAME, demo::NAME].contains(&place.system.as_str()))
        {
            ui::status(format!("Searching {}: {}", place.system, place.location));
            let explanation = arms()?;
            return global.print(&explanation, |width| {
                judges::explanation(&explanation, width).screen(width)
            });
        }

        let (checker, (_, mut target)) = (
            Checker { resources: &resources, place: &place },
            systems::open_agent(&options, &resources)?,
        );
        target.require_usable_index()?;
        let is_open = query.answerability().is_none();
        // The others only tell which notes list the questions.
        others.insert(
            0,
            Query {
                answers: query.answers.clone().or(is_open.then(KnownAnswers::default)),
                ..query.clone()
            },
        );
        let source =
            if query.id.starts_with(facts::ID_PREFIX) { Source::OwnWords } else { Source::Testset };
        let mut input = CheckInput::of(source, others, StoreContents::read(&mut *target)?)?;
        input.set.questions.truncate(1);
        let has_arms = global.json && !place.demo && input.set.questions[0].is_asked;
        if is_open {
            let why = Unanswered::of(&checker, &mut *target, &input)?;
            drop(target);
            let both = Both { arms: has_arms.then(arms).transpose()?, why };
            return global.print(&both, |width| both.why.screen(width.min(80)));
        }
        let why = WhyNot::of(&checker.check(&mut *target, input, false)?, &mut *target)?;
        drop(target);
        let both = Both { arms: has_arms.then(arms).transpose()?, why };
        global.print(&both, |width| both.why.screen(width.min(80)))
    }
}
