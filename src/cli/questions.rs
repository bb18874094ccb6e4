use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand, value_parser};
use serde_json::{Value, json};

use super::flags::TargetFlags;
use super::model_flags::ModelFlags;
use super::{Global, outputs, store};
use crate::check::record::Source;
use crate::check::{QuestionSet, StoreContents, question_views, write_questions};
use crate::privacy::{MemoryText, QueryText};
use crate::questions::Query;
use crate::questions::saved::SavedQuestions;
use crate::storage::files;
use crate::store::Target;
use crate::text::format;
use crate::{exit, systems, ui};

const EXAMPLES: &str = "\
Examples:
  openclaw-bench questions add \"Who services the boiler?\" --expect \"Ashgrove Heating\"
  openclaw-bench questions write
  openclaw-bench questions list";

/// Keep real questions for `check` and `try` to ask
#[derive(Args)]
#[command(after_help = EXAMPLES, mut_args = |flag| flag.global(true))]
pub struct Questions {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    target: TargetFlags,
}

#[derive(Subcommand)]
enum Action {
    /// Show the saved questions
    List,
    /// Save a question, such as one that the agent has just failed
    Add {
        question: String,
        #[command(flatten)]
        answer: AnswerFlags,
    },
    /// Remove questions by their ids
    Remove {
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Save the questions of a test set
    Import { file: PathBuf },
    /// Write the questions out as a test set in JSON, with nothing redacted
    Export {
        /// [default: standard output]
        file: Option<PathBuf>,
    },
    /// Have a chat model write questions from your notes
    Write {
        /// How many questions there should be in all
        #[arg(long, alias = "queries", value_name = "N", default_value_t = 200, value_parser = value_parser!(u32).range(1..=10_000))]
        count: u32,
        #[command(flatten)]
        model: ModelFlags,
    },
}

#[derive(Args)]
pub struct AnswerFlags {
    /// A few words of the answer, as they stand in the note; if repeated, any will do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    expect: Vec<String>,
    /// A replaced fact that must not come first or, with no --expect, an erased one
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stale: Vec<String>,
}

impl AnswerFlags {
    /// None if neither flag is given.
    pub fn query(&self, text: &str) -> Result<Option<Query>> {
        if crate::text::phrases::Phrase::new(text).folded().is_empty() {
            return Err(exit::usage("the query cannot be empty; give it some text"));
        }
        let [expect, stale] = [&self.expect, &self.stale]
            .map(|texts| texts.iter().map(|text| MemoryText::new(text.trim())).collect());
        let query =
            Query { text: QueryText::private(text.trim()), expect, stale, ..Query::default() };
        query.require_sound_texts().map_err(|error| exit::usage(error.to_string()))?;
        Ok(query.answerability().map(|_| query))
    }
}

/// Saves those that can be checked, and warns of answers that stand in no note or in several.
fn save(
    saved: &SavedQuestions,
    queries: Vec<Query>,
    library: &StoreContents,
) -> Result<(Value, String)> {
    let given = queries.len();
    let mut exam = QuestionSet::new(Source::Saved, queries, library)?;
    exam.questions.retain(|question| question.has_answer() || question.has_stale());
    if exam.questions.is_empty() {
        return Err(exit::usage(
            "no question has an `expect` or a `stale` text, so nothing was saved",
        ));
    }
    let ids = saved.add(
        &exam.questions.iter().map(|question| question.query.clone()).collect::<Vec<_>>(),
        None,
    )?;
    let warn = |holds: &dyn Fn(usize) -> bool, problem: &str| {
        let own = exam.questions.iter().zip(&ids).filter(|(question, _)| {
            library.is_listed && !question.query.expect.is_empty() && holds(question.notes.len())
        });
        let own: Vec<&str> = own.map(|(_, (id, _))| id.as_str()).collect();
        own.first().inspect(|first| {
            ui::warn(format!(
                "for {} ({first}), the expected text {problem}",
                format::count(own.len(), "question")
            ))
        });
    };
    warn(
        &|notes| notes == 0,
        "stands in no note, so it will be a miss; it must be copied from the note",
    );
    warn(&|notes| notes > 1, "stands in several notes, so the wrong one may earn the credit");
    let added: Vec<&str> = ids.iter().filter(|id| id.1).map(|id| id.0.as_str()).collect();
    let message = match (&ids[..], given) {
        ([(id, true)], 1) => format!("Saved as {id}.\n"),
        ([(id, false)], 1) => format!("It is saved already, as {id}.\n"),
        _ => format!(
            "Saved {}; {} were saved already, and {} have no answer to look for.\n",
            format::count(added.len(), "question"),
            ids.len() - added.len(),
            given - ids.len()
        ),
    };
    Ok((json!({"added": added}), message))
}

fn listed(query: &Query) -> Value {
    let texts = |texts: &[MemoryText]| match texts {
        [] => Value::Null,
        [one] => json!(one.redacted()),
        _ => texts.iter().map(|text| json!(text.redacted())).collect(),
    };
    json!({"id": query.id, "query": query.text.redacted(), "expect": texts(&query.expect), "stale": texts(&query.stale)})
}

impl Questions {
    pub fn run(self, global: &Global) -> Result<()> {
        let (resources, options) = (global.resources()?, self.target.owners_options(None));
        let store = systems::locate(&options, &resources)?;
        let saved = SavedQuestions::of(&resources.home, store.location().name());
        let note_folders = store.note_folders();
        let library = || {
            store
                .open_notes()
                .and_then(|mut target: Box<dyn Target>| StoreContents::read(&mut *target))
        };
        let (result, message) = match self.action.unwrap_or(Action::List) {
            Action::List => {
                let questions = saved.list()?;
                (
                    json!({"questions": questions.iter().map(listed).collect::<Vec<_>>()}),
                    question_views::questions(&questions, ui::width()),
                )
            }
            Action::Add { question, answer } => {
                let query = answer.query(&question)?.ok_or_else(|| exit::usage("say what answers it with --expect TEXT: a few words, as they stand in the note"))?;
                save(&saved, vec![query], &library()?)?
            }
            Action::Import { file } => {
                let (mut testset, library) = (store::read_private(&file)?, library()?);
                library.adopt_answers(&mut testset)?;
                ui::status(testset.reading());
                save(&saved, testset.queries, &library)?
            }
            Action::Remove { ids } => {
                let known = saved.list()?;
                if let Some(position) =
                    ids.iter().position(|id| known.iter().all(|query| query.id != *id))
                {
                    return Err(exit::usage(format!(
                        "id number {} is no saved question's, so none was removed; `questions list` shows the ids",
                        position + 1
                    )));
                }
                saved.remove(&ids)?;
                (
                    json!({"removed": ids}),
                    format!("Removed {}.\n", format::count(ids.len(), "question")),
                )
            }
            Action::Export { file: None } => return ui::print(&saved.export()?),
            Action::Export { file: Some(file) } => {
                if saved.list()?.is_empty() {
                    return Err(exit::refused("no questions are saved, so nothing was written"));
                }
                outputs::require_outside_notes(&file, &note_folders)?;
                files::write_private(&file, saved.export()?)?;
                let name = format::printable(&file.to_string_lossy());
                (json!({"file": file}), format!("Wrote {name}.\n"))
            }
            Action::Write { count, model } => {
                let client = model.client(&options, &resources)?;
                let written = write_questions::top_up(
                    &saved,
                    count as usize,
                    &library()?,
                    &client,
                    &resources.home.key()?,
                );
                let written = anyhow::Context::context(
                    written,
                    "the questions so far are saved, and the same command goes on from there",
                )?;
                (json!(written), question_views::written(&written, count as usize, ui::width()))
            }
        };
        global.print(&result, |_| message)
    }
}
