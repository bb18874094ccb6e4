//! What an agent's memory holds, and what is wrong with it, however it is searched.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use aho_corasick::AhoCorasick;
use anyhow::Result;

use super::failure::Failure;
use super::hits::Hit;
use super::index::{Built, Chunks};
use super::settings::SearchSettings;
use super::{StateCopy, faults, notes, setup};
use crate::record::AppliedRemedy;
use crate::storage::private_file::PrivateFile;
use crate::storage::sqlite;
use crate::store::{
    IndexHealth, Memory, NotIndexedReason, Note, SearchResults, SystemInfo, Target,
};

/// A chunk's own text as the query comes at least this close, unless the two have different models.
const OWN_TEXT_COSINE: f64 = 0.3;
/// A sound provider's vectors for one text vary, but move a cosine by less than this.
const COSINE_NOISE: f64 = 0.01;

pub struct Contents {
    pub settings: SearchSettings,
    pub chunks: Chunks,
    pub notes: Rc<[Note]>,
    /// Whether the index still holds a note that is gone.
    has_deleted: bool,
    /// Whether the provider's vectors have another length than the index's.
    pub has_other_width: bool,
    /// What the first search of the copy found.
    test_hits: Vec<Hit>,
    is_provider_tested: Cell<bool>,
}

/// Whether the query's vector was of any use.
fn has_vector_scores(hits: &[Hit]) -> bool {
    hits.iter().any(|hit| hit.vector_score.is_some_and(|score| score != 0.0))
}

/// Whether two searches for one query gave most chunks the same cosine.
fn have_same_cosines(first: &[Hit], later: &[Hit]) -> bool {
    let is_unchanged = |hit: &&Hit| {
        later.iter().any(|other| {
            let change = hit.vector_score.unwrap_or(0.0) - other.vector_score.unwrap_or(0.0);
            (&hit.path, hit.start_line) == (&other.path, other.start_line)
                && change.abs() < COSINE_NOISE
        })
    };
    first.iter().filter(is_unchanged).count() * 2 >= first.len()
}

impl Contents {
    pub fn of(copy: &StateCopy) -> Result<Self> {
        let (agent, settings) = (&copy.agent, copy.agent.search_settings());
        let (database, workspace) = (copy.database(), agent.workspace());
        let (chunks, indexed) = match database.exists() {
            true => (
                Chunks::read(&database, |source| settings.searches(source))?,
                Built::read(&database)?.notes,
            ),
            false => Default::default(),
        };
        let mut notes = notes::read(
            &workspace,
            &agent.indexed_files(&workspace, settings.extra_paths()),
            settings.extra_paths(),
            &indexed,
        );
        for path in &copy.laid_over {
            let is_instructions = notes::PROMPT_FILES[2..].contains(&path.as_str());
            let gap = is_instructions.then_some(NotIndexedReason::Instructions);
            notes.retain(|note| note.memory.id != *path);
            notes.extend(notes::note(path.clone(), &copy.workspace.join(path), gap));
        }
        if agent.has_old_settings {
            let user = notes.iter_mut().filter(|note| note.memory.id == "USER.md");
            user.for_each(|note| note.gap = Some(NotIndexedReason::Instructions));
        }
        notes.extend(setup::stranded_notes(agent, &notes));
        let has_deleted = indexed.keys().any(|path| !copy.workspace.join(path).exists());
        Ok(Self {
            settings,
            chunks,
            notes: notes.into(),
            has_deleted,
            has_other_width: false,
            test_hits: Vec::new(),
            is_provider_tested: Cell::new(false),
        })
    }

    pub fn info(&self, copy: &StateCopy, arms: Vec<String>) -> SystemInfo {
        SystemInfo { arms, ..copy.agent.info() }
    }

    /// For a search without a threshold, which finds some chunk by meaning if the provider works.
    /// OpenClaw would carry on by keywords, and the misses would be laid to the store.
    pub fn require_vector_scores(&self, copy: &StateCopy, wide: &[Hit]) -> Result<(), Failure> {
        let is_expected = copy.provider.embeds()
            && self.chunks.width.is_some()
            && !self.has_other_width
            && wide.iter().all(|hit| hit.vector_score.is_some() || hit.text_score.is_some());
        if is_expected && !has_vector_scores(wide) { Err(Failure::BadVectors) } else { Ok(()) }
    }

    /// `wide` repeats the first search. A provider that has begun to return rubbish changes its scores.
    pub fn require_same_provider(&self, copy: &StateCopy, wide: &[Hit]) -> Result<(), Failure> {
        self.require_vector_scores(copy, wide)?;
        let has_changed = copy.provider.embeds() && !have_same_cosines(&self.test_hits, wide);
        if has_changed { Err(Failure::BadVectors) } else { Ok(()) }
    }

    /// Judges the first search of a copy, and tells a failing provider from a faulty index.
    pub fn judge_test_search(&mut self, copy: &StateCopy, wide: Result<Vec<Hit>>) -> Result<()> {
        let checked = wide.and_then(|wide| {
            self.test_hits = wide;
            Ok(self.require_vector_scores(copy, &self.test_hits)?)
        });
        match checked.as_ref().err().and_then(|error| error.downcast_ref()) {
            // Rebuilding the index needs that provider, so its own fault comes first.
            Some(Failure::IndexMismatch) if copy.provider.embeds() => {
                copy.agent.test_provider().and(checked)
            }
            Some(Failure::BadVectors) => {
                self.has_other_width = Some(copy.agent.test_provider()?) != self.chunks.width;
                self.is_provider_tested.set(true);
                checked.or_else(|error| if self.has_other_width { Ok(()) } else { Err(error) })
            }
            _ => checked,
        }
    }

    /// Those of the chunks whose vectors are zero or of another model. `search_wide` is given each
    /// chunk's own text, which the provider has had already.
    pub fn mismatched_vectors(
        &self,
        copy: &StateCopy,
        ids: &[&str],
        search_wide: impl FnOnce(&[&str]) -> Result<Vec<Vec<Hit>>>,
    ) -> Result<Vec<String>> {
        let named = self
            .chunks
            .all
            .iter()
            .filter(|chunk| copy.provider.embeds() && ids.contains(&&*chunk.id));
        let (known, doubtful): (Vec<&Memory>, Vec<_>) =
            named.partition(|chunk| self.has_other_width || self.chunks.zeroed.contains(&chunk.id));
        let texts: Vec<&str> = doubtful.iter().map(|chunk| chunk.text.expose()).collect();
        let is_far = |(chunk, hits): &(&Memory, Vec<Hit>)| {
            let own = hits
                .iter()
                .find(|hit| self.chunks.chunk_of(hit).is_some_and(|own| own.id == chunk.id));
            own.and_then(|hit| hit.vector_score).is_some_and(|score| score < OWN_TEXT_COSINE)
        };
        let far =
            doubtful.iter().copied().zip(search_wide(&texts)?).filter(is_far).map(|pair| pair.0);
        let far: Vec<_> = far.collect();
        // OpenClaw scores even a stump of a vector, and a sound index must not be rebuilt for that.
        if !far.is_empty() && !self.is_provider_tested.replace(true) {
            copy.agent.test_provider()?;
        }
        Ok(known.into_iter().chain(far).map(|chunk| chunk.id.clone()).collect())
    }

    pub fn health(&self, copy: &StateCopy, mismatched_vectors: usize) -> IndexHealth {
        let advice = copy.agent.advice();
        let stale = self.notes.iter().filter(|note| note.gap == Some(NotIndexedReason::Stale));
        let is_new =
            |note: &&Note| self.chunks.all.iter().all(|chunk| chunk.path != note.memory.path);
        let mismatched =
            mismatched_vectors + self.chunks.zeroed.len() + usize::from(self.has_other_width);
        IndexHealth {
            unembedded: if copy.provider.embeds() { self.chunks.unembedded } else { 0 },
            unindexed: stale.clone().filter(is_new).count(),
            stale: self.is_stale(),
            notes: Vec::from_iter(copy.provider.is_lacking.then(|| advice.on_keywords_only())),
            faults: faults::find(&copy.agent, &self.notes, mismatched > 0),
            ..IndexHealth::default()
        }
    }

    pub fn is_stale(&self) -> bool {
        self.has_deleted || self.notes.iter().any(|note| note.gap == Some(NotIndexedReason::Stale))
    }

    pub fn warn_if_stale(&self, copy: &StateCopy) {
        if self.is_stale() {
            copy.agent.resources.progress.warn(&format!(
                "the index is stale: notes have changed since it was built, and are measured as it has them; run {}",
                copy.agent.advice().memory("index")
            ));
        }
    }
}

impl super::Agent {
    /// With no arms.
    pub fn info(&self) -> SystemInfo {
        let (search, provider) = (self.search_settings(), self.provider());
        let mut settings: BTreeMap<_, _> = search.recorded();
        settings.insert("provider".into(), provider.name.into());
        settings.extend(self.applied_switches().as_object().cloned().unwrap_or_default());
        SystemInfo {
            version: Some(self.version.clone()),
            agent: Some(self.id.clone()),
            invocation: self.advice().invocation(),
            applied: Some(applied_remedies(self)),
            settings,
            default_k: Some(search.result_count()),
            remote_embeddings: provider.remote_host,
            ..SystemInfo::live(Vec::new())
        }
    }
}

fn applied_remedies(agent: &super::Agent) -> BTreeSet<AppliedRemedy> {
    let journal = PrivateFile::<serde_json::Value>::new(
        &agent.resources.home,
        agent.location().name(),
        super::JOURNAL,
    );
    let journal = journal.read().ok().flatten().unwrap_or_default();
    let has = |entries: &serde_json::Value| {
        entries.as_object().is_some_and(|entries| !entries.is_empty())
    };
    let remedies = [
        (AppliedRemedy::KeepOldNotes, agent.has_passages()),
        (AppliedRemedy::MemoryHabits, agent.applied_switches()["memoryHabits"] == true),
        (AppliedRemedy::Settings, has(&journal["variant"]["settings"])),
        (
            AppliedRemedy::Files,
            has(&journal["files"]) || !super::old_pieces::find(&agent.workspace()).is_empty(),
        ),
    ];
    remedies.into_iter().filter(|remedy| remedy.1).map(|remedy| remedy.0).collect()
}

/// Looks at the real databases' bytes: the recall log quotes results, and free pages keep old rows.
pub fn residue(agent: &super::Agent, texts: &[&str]) -> Result<Vec<bool>> {
    let finder = AhoCorasick::builder().ascii_case_insensitive(true).build(texts)?;
    let databases = [agent.database(), agent.state().join("state").join("openclaw.sqlite")];
    let mut found = vec![false; texts.len()];
    for path in databases.iter().flat_map(|path| [path.clone(), sqlite::side_file(path, "-wal")]) {
        let Ok(file) = std::fs::File::open(path) else { continue };
        for place in finder.stream_find_iter(file) {
            found[place?.pattern().as_usize()] = true;
        }
    }
    Ok(found)
}

/// The notes and the index, with no process started.
pub struct NotesOnly(pub Contents);

impl Target for NotesOnly {
    fn info(&self) -> SystemInfo {
        SystemInfo::live(Vec::new())
    }

    fn search(&mut self, _: &[&str], _: usize) -> Result<Vec<SearchResults>> {
        anyhow::bail!("this store was opened only for its notes")
    }

    fn corpus(&mut self, visit: &mut dyn FnMut(&Memory)) -> Result<bool> {
        self.0.chunks.all.iter().for_each(visit);
        Ok(true)
    }

    fn notes(&mut self) -> Result<Option<Rc<[Note]>>> {
        Ok(Some(self.0.notes.clone()))
    }
}
