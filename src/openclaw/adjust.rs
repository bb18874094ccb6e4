//! What can be varied in OpenClaw: a few settings, and how the notes are laid out.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::pieces::{CHANGES, KEEP_OLD_NOTES, SPLIT_LONG_NOTES, Source};
use super::session::{Session, remote_host};
use super::{faults, notes, pieces, writer};
use crate::check::record::Cause;
use crate::exit;
use crate::privacy::MemoryText;
use crate::questions::Planted;
use crate::store::{Adjustable, Amendment, Outlay, ScratchSpec, Variant, WorkspaceFile, Writer};
use crate::text::format;
use crate::ui::consent::Consent;

/// The sections of `openclaw.json` that hold search settings.
const SECTIONS: [&str; 2] = ["memory.search.", "memorySearch."];
const MEDIUM_PIECES: usize = 350;
/// At four characters a token, such a chunk fits in the 700 that the agent is shown.
const SHOWN_TOKENS: u64 = 170;

impl Session {
    fn require_scratch_store(&self) -> Result<()> {
        if self.runner.can("fill") {
            return Ok(());
        }
        Err(exit::usage(format!(
            "OpenClaw {} cannot build a scratch store here, so no change can be tried on a copy. \
             Upgrade it, or change a setting under {} yourself and run {} again",
            self.runner.hello.version,
            self.advice.settings,
            self.advice.bench("check")
        )))
    }

    /// The settings for this cause that only older releases have.
    fn tunings(&self, cause: Cause) -> Vec<Variant> {
        let hybrid =
            |key: &str, value: Value| self.with_setting(&format!("query.hybrid.{key}"), value);
        let is_hybrid = self.runner.hello.arms.iter().any(|arm| arm == "vector-only");
        match cause {
            _ if !self.advice.can_tune_ranking => Vec::new(),
            Cause::RecencyDecay => vec![hybrid("temporalDecay.enabled", false.into())],
            Cause::CutOff if self.setting("chunking.tokens").as_u64() > Some(SHOWN_TOKENS) => {
                let overlap = self.with_setting("chunking.overlap", (SHOWN_TOKENS / 5).into());
                vec![self.with_setting("chunking.tokens", SHOWN_TOKENS.into()).and(&overlap)]
            }
            Cause::CrowdedOut | Cause::TooFewResults if is_hybrid => {
                vec![hybrid(
                    "mmr.enabled",
                    (self.setting("query.hybrid.mmr.enabled") != true).into(),
                )]
            }
            Cause::RankedLow if is_hybrid => [(0.5, 0.5), (0.9, 0.1)]
                .into_iter()
                .filter(|weights| self.setting("query.hybrid.vectorWeight") != weights.0)
                .map(|(vector, text)| {
                    hybrid("vectorWeight", vector.into()).and(&hybrid("textWeight", text.into()))
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    fn with_setting(&self, key: &str, value: Value) -> Variant {
        Variant {
            settings: [(format!("{}.{key}", self.advice.settings), value)].into(),
            ..Variant::default()
        }
    }
}

fn with_change(name: &str, size: usize) -> Variant {
    Variant { changes: [(name.to_owned(), size)].into(), ..Variant::default() }
}

/// Every file under `folder`, by its path from `root`.
fn read_folder(root: &Path, folder: &Path, files: &mut Vec<WorkspaceFile>) -> Result<()> {
    for entry in
        folder.read_dir().with_context(|| format!("cannot read the folder {}", folder.display()))?
    {
        let (entry, unreadable) =
            (entry?, |file: &Path| format!("cannot read {} as text", file.display()));
        let file = entry.path();
        if entry.file_name().to_string_lossy().starts_with('.') {
            continue;
        } else if entry.file_type()?.is_dir() {
            read_folder(root, &file, files)?;
        } else {
            let path =
                file.strip_prefix(root)?.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
            let text = std::fs::read_to_string(&file).with_context(|| unreadable(&file))?;
            files.push(WorkspaceFile {
                mode: pieces::readable_by(root, &path),
                path,
                text: Some(MemoryText::new(text)),
            });
        }
    }
    Ok(())
}

impl Adjustable for Session {
    fn setting_key(&self, key: &str) -> Result<String> {
        let is_secret = key.split('.').any(|name| ["apiKey", "headers"].contains(&name))
            || key.ends_with("remote");
        if is_secret {
            return Err(exit::usage(format!(
                "{key} can hold a secret, so it is not varied here; set it with `openclaw config set`"
            )));
        }
        let known =
            self.runner.hello.settings.keys().find(|known| known.ends_with(&format!(".{key}")));
        let is_elsewhere = ["agents.", "plugins.", "models.", "gateway.", "tools.", "memory."]
            .iter()
            .any(|section| key.starts_with(section));
        let shared = ["memory.search.", "memorySearch.", "agents.defaults.memorySearch."];
        match shared.iter().find_map(|section| key.strip_prefix(section)) {
            // The agent's own value would outrank the one for all agents.
            Some(short) => Ok(format!("{}.{short}", self.advice.settings)),
            _ if SECTIONS.iter().any(|section| key.contains(section)) => Ok(key.to_owned()),
            _ if is_elsewhere => Err(exit::usage(format!(
                "{key} is no setting of memory search; those are under {}",
                self.advice.settings
            ))),
            _ => Ok(format!("{}.{}", self.advice.settings, known.map_or(key, String::as_str))),
        }
    }

    fn is_about_matching(&self, key: &str) -> bool {
        [
            "provider",
            "model",
            "baseUrl",
            "modelPath",
            "Weight",
            "hybrid.enabled",
            "Dimensionality",
            "nputType",
        ]
        .iter()
        .any(|end| key.ends_with(end))
    }

    fn suggestions(&mut self, cause: Cause) -> Result<Vec<Variant>> {
        // `check` asks about this one too, and must carry on.
        if cause == Cause::KeywordTokenizer && !self.runner.can("fill") {
            return Ok(Vec::new());
        }
        self.require_scratch_store()?;
        let notes = self.all_notes()?;
        let applies = |change: &&(&str, fn(&str, &str) -> bool)| {
            notes.iter().filter_map(Source::of).any(|note| change.1(note.path, note.text))
        };
        let mut rearrangements: Vec<&str> =
            CHANGES.iter().filter(applies).map(|change| change.0).collect();
        let k = self.runner.hello.default_k.unwrap_or_default();
        let anywhere = match cause {
            Cause::CutOff => rearrangements.iter().map(|name| with_change(name, 0)).collect(),
            Cause::RecencyDecay => {
                rearrangements.retain(|&name| name != SPLIT_LONG_NOTES);
                rearrangements
                    .iter()
                    .flat_map(|name| [0, MEDIUM_PIECES].map(|size| with_change(name, size)))
                    .collect()
            }
            Cause::ScoreThreshold => vec![self.with_setting("query.minScore", 0.into())],
            Cause::TooFewResults => [12, 20]
                .into_iter()
                .filter(|&more| more > k)
                .map(|more| self.with_results(more))
                .collect(),
            Cause::KeywordTokenizer if faults::can_change_tokenizer(self) => {
                vec![self.with_setting("store.fts.tokenizer", "trigram".into())]
            }
            Cause::CrowdedOut if *self.setting("sources") != json!(["memory"]) => {
                vec![self.with_setting("sources", json!(["memory"]))]
            }
            Cause::NotIndexed => Vec::from_iter(
                faults::extra_paths_for(self, &notes.iter().collect::<Vec<_>>())
                    .map(|paths| self.with_setting("extraPaths", paths)),
            ),
            _ => Vec::new(),
        };
        Ok([self.tunings(cause), anywhere].concat())
    }

    fn with_results(&self, k: usize) -> Variant {
        self.with_setting("query.maxResults", k.into())
    }

    fn lay_out(&mut self, variant: &Variant, planted: &[Planted]) -> Result<Vec<WorkspaceFile>> {
        self.require_scratch_store()?;
        if let Some(name) =
            variant.changes.keys().find(|&name| CHANGES.iter().all(|change| change.0 != name))
        {
            return Err(exit::usage(format!(
                "there is no change `{name}`; choose {}",
                format::list(&CHANGES.map(|change| change.0), "or")
            )));
        }
        let mut files = Vec::new();
        variant.with.iter().try_for_each(|folder| read_folder(folder, folder, &mut files))?;
        for (number, memory) in planted.iter().enumerate() {
            let day = Timestamp::now()
                - SignedDuration::from_hours(24 * i64::from(memory.age_days.unwrap_or(0)));
            let day = day.strftime("%Y-%m-%d");
            // In older releases, a note decays only if its path ends in `memory/<date>.md`.
            let path = match self.advice.can_tune_ranking {
                true => format!("memory/{number:04}/memory/{day}.md"),
                false => format!("memory/{day}-{number:04}.md"),
            };
            files.push(WorkspaceFile { path, text: Some(memory.text.clone()), mode: 0o600 });
        }
        if !variant.changes.is_empty() {
            let notes = self.all_notes()?;
            let mut sources: BTreeMap<_, _> =
                notes.iter().filter_map(Source::of).map(|source| (source.path, source)).collect();
            for file in files
                .iter()
                .filter(|file| file.path.starts_with("memory/") && file.path.ends_with(".md"))
            {
                sources.insert(
                    &file.path,
                    Source {
                        path: &file.path,
                        text: file.text.as_ref().map_or("", MemoryText::expose),
                    },
                );
            }
            let pieces = pieces::lay_out(
                self.folder(),
                &notes,
                &sources.into_values().collect::<Vec<_>>(),
                &variant.changes,
            );
            files.extend(pieces);
        }
        Ok(files)
    }

    fn price(&self, variant: &Variant) -> Vec<&'static str> {
        let prices = [
            (variant.changes.contains_key(KEEP_OLD_NOTES), "replaced facts no longer fade"),
            (
                variant.changes.contains_key(KEEP_OLD_NOTES),
                "hits on copies do not count towards promotion to MEMORY.md",
            ),
            (!variant.changes.is_empty(), "there are many more files to index and watch"),
            (
                !variant.changes.is_empty(),
                "a deleted note lives on in its pieces until you apply again",
            ),
        ];
        prices.into_iter().filter(|price| price.0).map(|price| price.1).collect()
    }

    fn outlay(&mut self, changes: &ScratchSpec<'_>) -> Result<Outlay> {
        let survey = self.survey(changes.settings)?;
        let remote_host = remote_host(survey.embedding_host.as_deref(), &survey.settings);
        let is_same_host = remote_host == self.runner.hello.remote_embeddings;
        let is_known = |path: &str| {
            survey.indexed.get(path).is_some_and(|hash| survey.on_disk.get(path) == Some(hash))
        };
        let laid_over: HashSet<&str> =
            changes.files.iter().map(|file| file.path.as_str()).collect();
        // Each text that needs a vector, and whether the host has had it, if only in other chunks.
        let mut texts: Vec<(MemoryText, bool)> = Vec::new();
        for path in survey.on_disk.keys().filter(|path| !laid_over.contains(path.as_str())) {
            if !(survey.keeps_vectors && is_known(path)) {
                texts.extend(
                    notes::text_of(&self.folder().join(path))
                        .map(|text| (MemoryText::new(text), is_known(path))),
                );
            }
        }
        for (path, text) in
            changes.files.iter().filter_map(|file| Some((&file.path, file.text.as_ref()?)))
        {
            let source = pieces::source_of(text.expose()).filter(|_| pieces::is_piece(path));
            if path.ends_with(".md")
                && !(survey.keeps_vectors && source.is_some() && is_known(path))
            {
                texts.push((
                    text.clone(),
                    source.is_some_and(|source| is_known(source) && !laid_over.contains(source)),
                ));
            }
        }
        if survey.settings.get("provider").is_some_and(|provider| provider == "none") {
            texts.clear();
        }
        texts.sort_by_key(|text| text.1);
        Ok(Outlay {
            remote_host,
            texts: texts.len(),
            characters: texts.iter().map(|text| text.0.expose().chars().count()).sum(),
            unseen: texts.iter().filter(|text| !(text.1 && is_same_host)).count(),
            example: texts.first().map(|text| text.0.redacted()),
        })
    }

    fn workspace(&self) -> PathBuf {
        self.folder().to_owned()
    }

    fn command(&self, name: &str) -> String {
        self.advice.bench(name)
    }

    fn require_provider(&mut self) -> Result<()> {
        self.runner.ask::<Value>(&json!({"op": "ping"})).map(drop)
    }

    fn writer(&mut self, _: &Consent<Amendment>) -> Result<Box<dyn Writer>> {
        Ok(writer::of(self))
    }
}
