use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::flags::{JudgeFlags, MeasureFlags, TargetFlags};
use super::questions::AnswerFlags;
use super::{Global, flags, store};
use crate::check::record::Source;
use crate::check::why_not::{WhyNot, why_not};
use crate::check::{CheckInput, StoreContents, screen};
use crate::history::History;
use crate::history::Record;
use crate::privacy::QueryText;
use crate::questions::saved::SavedQuestions;
use crate::questions::{Query, TestSet, facts, saved as questions};
use crate::rate::explain;
use crate::rate::explain::Explanation;
use crate::rate::rater::Rater;
use crate::rate::view::judges;
use crate::{exit, ui};

const EXAMPLES: &str = "\
Examples:
  openclaw-bench explain \"Who services the boiler?\" --expect \"Ashgrove Heating\"
  openclaw-bench explain S03 --demo";

/// See why the agent misses one answer
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Explain {
    /// A question, or the id of one that is saved or was asked in the last run
    query: String,
    #[command(flatten)]
    answer: AnswerFlags,
    /// The test set in which to look it up [default: the last one used, then the standard one]
    #[arg(long, value_name = "FILE")]
    testset: Option<PathBuf>,
    #[command(flatten)]
    measure: MeasureFlags,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    judge: JudgeFlags,
}

#[derive(Serialize)]
struct Both {
    #[serde(flatten)]
    arms: Option<Explanation>,
    #[serde(flatten)]
    why: WhyNot,
}

/// The question that `text` names, and those that it stands among.
fn look_up(
    text: &str,
    given: Option<TestSet>,
    bench: &mut Rater,
) -> Result<Option<(Query, Vec<Query>)>> {
    let (resources, place) = (bench.resources.clone(), bench.place.clone());
    let is_generated = |prefix: &str| {
        text.strip_prefix(prefix).is_some_and(|rest| {
            rest.len() >= 8 && rest.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    };
    let last_path = store::last_testset(&resources, &place).read()?;
    let mut sets = Vec::new();
    if let Some(mut testset) = given.or_else(|| store::read_private(&last_path?).ok()) {
        bench.adopt_answers(&mut testset)?;
        sets.push(testset.queries);
    }
    sets.extend([
        SavedQuestions::of(&resources.home, place.name()).list()?,
        TestSet::standard().queries,
    ]);
    if is_generated(facts::ID_PREFIX) {
        let library = StoreContents::read(&mut *bench.target)?;
        let all = library.facts(&resources.home.key()?);
        sets.push(all.questions(&Vec::from_iter(all.all.iter().find(|fact| fact.id == text))));
    }
    for set in sets {
        if let Some(query) =
            set.iter().find(|query| query.id == text || query.text.expose() == text)
        {
            return Ok(Some((query.clone(), set)));
        }
    }
    let was_asked = match History::open(&resources)?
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
        Some(Record::Check(check)) => check.items.iter().any(|item| item.id == text),
        None => false,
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
        let text = self.query.trim();
        if text.is_empty() {
            return Err(exit::usage("the query is empty; give its text, or an id such as S03"));
        }
        let (resources, flagged) = (global.resources()?, self.answer.query(text)?);
        let testset =
            self.testset.as_deref().map(|path| flags::load_testset(Some(path))).transpose()?;
        let options = self.target.options(testset.as_ref());
        let mut judge = self.judge.create(&options, &resources)?;
        let mut bench = self.measure.bench(&options, true, &resources)?;
        let typed = || (Query { text: QueryText::public(text), ..Query::default() }, Vec::new());
        let (mut query, mut others) = look_up(text, testset, &mut bench)?.unwrap_or_else(typed);
        if let Some(flagged) = flagged {
            query = Query { text: QueryText::private(query.text.expose()), ..flagged };
        }
        if query.expect.is_empty() && query.stale.is_empty() {
            ui::status(format!("Searching {}: {}", bench.place.system, bench.place.location));
            let explanation = explain::explain(&mut bench, query, &mut *judge)?;
            return global.print(&explanation, |width| {
                judges::explanation(&explanation, width).screen(width)
            });
        }

        let target = &mut *bench.target;
        target.check()?;
        // The others only tell which notes list the questions.
        others.insert(0, query.clone());
        let source =
            if query.id.starts_with(facts::ID_PREFIX) { Source::OwnWords } else { Source::Testset };
        let mut prepared = CheckInput::of(source, others, StoreContents::read(target)?)?;
        prepared.exam.questions.truncate(1);
        let checked = store::checker(&resources, &bench.place).check(target, prepared, false)?;
        let found = crate::check::findings::find(&checked, |code| target.remedy(code));
        let remedy = found
            .into_iter()
            .find(|finding| !finding.queries.is_empty())
            .map(|finding| finding.remedy);
        let why = why_not(&checked, target, remedy)?;
        let is_searched = global.json && (source != Source::OwnWords || why.indexed);
        let both = Both {
            arms: is_searched
                .then(|| explain::explain(&mut bench, query, &mut *judge))
                .transpose()?,
            why,
        };
        global.print(&both, |width| screen::miss(&both.why, width))
    }
}
