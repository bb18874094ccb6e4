//! Flags that several commands share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::input::guard;
use crate::questions::TestSet;
use crate::rate::judge;
use crate::rate::judge::Judge;
use crate::rate::rater::Rater;
use crate::resources::Resources;
use crate::storage::home;
use crate::storage::home::Home;
use crate::store::Options;
use crate::{exit, host, input, systems};

#[derive(Args)]
#[command(next_help_heading = "Which store (by default, the first found in the usual places)")]
pub struct TargetFlags {
    /// The memory system
    #[arg(long, value_parser = PossibleValuesParser::new(systems::names()))]
    target: Option<String>,
    /// Its database; the system is recognised by the tables
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "org", "namespace"])]
    db: Option<PathBuf>,
    /// Use a fictional store
    #[arg(long, conflicts_with = "db")]
    demo: bool,
    #[command(flatten)]
    own: SystemFlags,
}

/// The flags that the systems declare for themselves.
struct SystemFlags(BTreeMap<&'static str, String>);

impl Args for SystemFlags {
    fn augment_args(command: Command) -> Command {
        systems::flags().fold(command, |command, flag| {
            if command.get_arguments().any(|known| known.get_id() == flag.name) {
                return command;
            }
            let helps =
                systems::flags().filter(|other| other.name == flag.name).map(|other| other.help);
            let argument = Arg::new(flag.name)
                .long(flag.name)
                .value_name(flag.value_name)
                .help(helps.collect::<Vec<_>>().join(". "));
            command.arg(match flag.choices {
                [] => argument,
                choices => argument.value_parser(PossibleValuesParser::new(choices)),
            })
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SystemFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = systems::flags()
            .filter_map(|flag| Some((flag.name, matches.get_one::<String>(flag.name)?.clone())));
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

impl TargetFlags {
    pub fn options(self, testset: Option<&TestSet>) -> Options {
        let Self { target: system, db, demo, own: SystemFlags(flags) } = self;
        let defaults = testset.map(|testset| testset.header.clone()).unwrap_or_default();
        Options { system, db, demo, flags, defaults, scratch_only: false }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Which judge")]
pub struct JudgeFlags {
    /// Who rates the results; `local` runs in this process
    #[arg(long, default_value = judge::LOCAL,
        value_parser = PossibleValuesParser::new(judge::names()))]
    judge: String,
    /// The judge's server
    #[arg(long, value_name = "URL")]
    judge_url: Option<String>,
    /// The judge's model [default for openai: gpt-4o-mini]
    #[arg(long, value_name = "NAME")]
    judge_model: Option<String>,
    /// The judge's key [default for openai: OPENAI_API_KEY]
    #[arg(long, value_name = "KEY")]
    api_key: Option<String>,
    /// Show the preview, then send to a remote judge without asking. A terminal is still needed
    #[arg(long)]
    yes_send_to_openai: bool,
}

impl JudgeFlags {
    pub fn create(self, target: &Options, resources: &Rc<Resources>) -> Result<Box<dyn Judge>> {
        let Self {
            judge: name,
            judge_url: url,
            judge_model: model,
            api_key,
            yes_send_to_openai: yes_send,
        } = self;
        let agent_model = &|| crate::openclaw::agent_model::agent_model(target, resources);
        judge::create(
            &judge::Options { name, url, model, api_key, yes_send, agent_model },
            resources,
        )
    }
}

#[derive(Args)]
pub struct MeasureFlags {
    /// How many results to score for each query
    #[arg(short, default_value_t = 5, value_parser = value_parser!(u16).range(1..=100),
        allow_negative_numbers = true)]
    k: u16,
    /// Fixes the random baseline and the intervals
    #[arg(long, default_value_t = DEFAULT_SEED, allow_negative_numbers = true)]
    seed: u64,
}

pub const DEFAULT_SEED: u64 = 1;

impl MeasureFlags {
    pub fn bench(
        &self,
        options: &Options,
        ablation: bool,
        resources: &Rc<Resources>,
    ) -> Result<Rater> {
        let store = systems::locate(options, resources)?;
        let place = store.location();
        Ok(Rater {
            resources: resources.clone(),
            place,
            target: store.open()?,
            k: self.k.into(),
            seed: self.seed,
            ablation,
        })
    }
}

/// The user's test set, or the standard one.
pub fn load_testset(path: Option<&Path>) -> Result<TestSet> {
    path.map_or_else(|| Ok(TestSet::standard()), TestSet::read)
}

/// The flags that name what a command writes. Any other path, but that of an `export`, is an input.
const OUTPUTS: [&str; 3] = ["html", "output", "export_trec"];

/// Refuses a command whose output would replace one of its inputs. Files that it only finds later,
/// as in a folder, are refused when it opens them.
pub fn protect_inputs(mut matches: &ArgMatches) -> Result<()> {
    let mut command = "";
    while let Some(inner) = matches.subcommand() {
        (command, matches) = inner;
    }
    let key = Home::locate().map(|home| home.path().join(home::KEY));
    let (mut inputs, mut outputs) = (Vec::from_iter(key), Vec::new());
    for id in matches.ids().map(|id| id.as_str()) {
        let paths = matches.try_get_many::<PathBuf>(id).into_iter().flatten().flatten().cloned();
        if OUTPUTS.contains(&id) || (command, id) == ("export", "file") {
            let flag =
                if id == "file" { "export".into() } else { format!("--{}", id.replace('_', "-")) };
            outputs.extend(paths.flat_map(replaced_files).map(|file| (flag.clone(), file)));
        } else if systems::flags().any(|flag| flag.name == id && flag.value_name == "COMMAND") {
            let words = matches.get_one::<String>(id).and_then(|line| host::split(line));
            inputs.extend(words.into_iter().flatten().map(PathBuf::from));
        } else {
            inputs.extend(paths);
        }
    }
    // A system reads its notes by itself, out of our sight, and no output of ours is Markdown.
    let is_note =
        |file: &Path| file.canonicalize().is_ok_and(|file| input::extension(&file) == "md");
    let note = outputs.iter().find(|(_, file)| is_note(file)).cloned();
    guard::reserve(outputs);
    inputs.iter().try_for_each(|input| guard::check(input))?;
    note.map_or(Ok(()), |(flag, file)| {
        Err(exit::usage(format!(
            "{flag} would write over {}, which may be one of your notes; choose another name",
            file.display()
        )))
    })
}

/// The file at `path` or, in a folder, those that have the names of TREC files.
fn replaced_files(path: PathBuf) -> Vec<PathBuf> {
    let Ok(entries) = path.read_dir() else { return vec![path] };
    let is_ours = |file: &PathBuf| file.ends_with("qrels.txt") || input::extension(file) == "run";
    entries.flatten().map(|entry| entry.path()).filter(is_ours).collect()
}
