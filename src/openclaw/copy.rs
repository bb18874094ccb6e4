//! A private copy of one agent's state, in which all measuring happens. It holds the notes, the prompt
//! files and the memory tables: no conversation, no credential, and nothing else of the workspace.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::failure::Failure;
use super::index::{self, Built, META_KEY};
use super::notes::{self, PROMPT_FILES};
use super::provider::Provider;
use super::recorder::Recorder;
use super::{Agent, copy_config, script};
use crate::host::{self, config};
use crate::privacy::MemoryText;
use crate::storage::scratch::Scratch;
use crate::storage::{child, files};
use crate::store::consent::{EmbeddingEstimate, IndexConsent};

/// Embedding a large store anew can take hours.
pub const INDEXING_PATIENCE: Duration = Duration::from_secs(12 * 3600);
/// A search for this sends the provider nothing private.
pub const TEST_QUERY: &str = "test";

/// A file to lay over the workspace.
#[derive(Clone)]
pub struct WorkspaceFile {
    /// From the workspace, with `/` between its parts.
    pub path: String,
    pub text: MemoryText,
    /// Who may read it, as Unix permissions.
    pub mode: u32,
    /// Whether we invented the text, so that it needs no consent.
    pub is_invented: bool,
}

/// The index that a copy starts from: the owner's, or that of another copy.
pub struct Source {
    database: PathBuf,
    /// Where the real paths lie for it. None for the owner's.
    mirror: Option<PathBuf>,
    remote_host: Option<String>,
}

impl Source {
    pub fn owners(agent: &Agent) -> Self {
        Self { database: agent.database(), mirror: None, remote_host: agent.provider().remote_host }
    }
}

/// A note in the copy that OpenClaw would index.
struct Laid {
    file: PathBuf,
    text: MemoryText,
    /// Whether the provider has never had this text of the owner's.
    is_unsent: bool,
}

pub struct StateCopy {
    pub agent: Agent,
    pub provider: Provider,
    pub recorder: Recorder,
    pub workspace: PathBuf,
    /// For the processes of the copy. Keys pass here, and are never written down.
    pub variables: BTreeMap<String, String>,
    /// The plugins that the owner added, and that do not run in the copy.
    pub plugins_off: Vec<String>,
    pub(super) scripts: PathBuf,
    /// The paths of the files that were laid over the workspace.
    pub(super) laid_over: Vec<String>,
    config: Value,
    laid: BTreeMap<String, Laid>,
    folder: Scratch,
}

/// A note keeps its path from the workspace, on which the ranking depends, even if it lies outside.
fn in_mirror(mirror: &Path, real: &Path) -> PathBuf {
    let names = real.components().filter(|part| matches!(part, Component::Normal(_)));
    mirror.join(names.collect::<PathBuf>())
}

/// With its time, since a note outside `memory/` fades by that.
pub(super) fn copy_file(from: &Path, to: &Path) -> Result<()> {
    let copy = || -> std::io::Result<()> {
        fs::create_dir_all(to.parent().unwrap_or(to))?;
        let (mut from, mut to) = (fs::File::open(from)?, fs::File::create(to)?);
        std::io::copy(&mut from, &mut to)?;
        to.set_modified(from.metadata()?.modified()?)
    };
    copy().with_context(|| format!("cannot make a private copy of {}", from.display()))
}

impl Agent {
    pub fn indexed_files(&self, workspace: &Path, extra_paths: &[Value]) -> Vec<(String, PathBuf)> {
        let mut files = host::notes::indexed_files(workspace, extra_paths);
        files.retain(|(path, _)| !(self.has_old_settings && path == "USER.md"));
        files
    }

    pub fn provider(&self) -> Provider {
        Provider::of(self, Built::read(&self.database()).is_ok_and(|built| built.has_vectors()))
    }

    /// What indexing would embed for `changed`, which is this agent with other settings, and `files`.
    pub fn estimate(&self, changed: &Agent, files: &[WorkspaceFile]) -> EmbeddingEstimate {
        let (settings, provider) = (changed.search_settings(), changed.provider());
        let keeps_vectors = settings.has_same_vectors(&self.search_settings());
        let built =
            Built::read(&self.database()).ok().filter(|_| keeps_vectors).unwrap_or_default();
        let on_disk = changed.indexed_files(&changed.workspace(), settings.extra_paths());
        let on_disk = on_disk.into_iter().map(|(path, file)| (path, notes::text_of(&file)));
        let laid_over = files.iter().map(|file| (file.path.clone(), Some(file.text.clone())));
        let all: BTreeMap<_, _> = on_disk.chain(laid_over).collect();
        let needs_vector = |(path, text): (String, Option<MemoryText>)| {
            let is_note = provider.embeds() && path.ends_with(".md");
            text.filter(|text| is_note && built.notes.get(&path) != Some(&notes::hash(text)))
        };
        let texts = all.into_iter().filter_map(needs_vector).collect();
        EmbeddingEstimate { remote_host: provider.remote_host, texts, and_more: None }
    }
}

impl StateCopy {
    /// The agent as it is.
    pub fn of(agent: &Agent) -> Result<Self> {
        Self::new(agent, Some(&Source::owners(agent)), &[])
    }

    /// With no `source`, the copy has no index and none of the owner's notes.
    pub fn new(agent: &Agent, source: Option<&Source>, files: &[WorkspaceFile]) -> Result<Self> {
        let _copying = agent.resources.progress.task("Making a private copy", 0);
        let folder = Scratch::new(&agent.resources.home)?;
        let mut copy = Self {
            agent: agent.clone(),
            provider: agent.provider(),
            recorder: Recorder::start()?,
            workspace: in_mirror(&folder.path().join("mirror"), &agent.workspace()),
            variables: BTreeMap::new(),
            plugins_off: Vec::new(),
            scripts: script::unpack(folder.path())?,
            laid_over: files.iter().map(|file| file.path.clone()).collect(),
            config: Value::Null,
            laid: BTreeMap::new(),
            folder,
        };
        files::create_private_dir(&copy.workspace.join("memory"))?;
        files::create_private_dir(copy.database().parent().unwrap_or(copy.home()))?;
        let config = copy_config::build(&mut copy)?;
        let mut sent = BTreeMap::new();
        if let Some(source) = source {
            copy.copy_index(source)?;
            copy.copy_notes()?;
            if source.remote_host == copy.provider.remote_host {
                sent = Built::read(&copy.database())?.notes;
            }
        }
        for file in files {
            let to = copy.workspace.join(&file.path);
            files::remove(&to)?;
            fs::create_dir_all(to.parent().unwrap_or(&to))?;
            fs::write(&to, file.text.expose())?;
            sent.extend(file.is_invented.then(|| (file.path.clone(), notes::hash(&file.text))));
        }
        for (path, file) in agent.indexed_files(&copy.workspace, &copy.extra_paths_inside()) {
            let text = notes::text_of(&file).unwrap_or_default();
            let is_unsent =
                copy.provider.remote_host.is_some() && sent.get(&path) != Some(&notes::hash(&text));
            copy.laid.insert(path, Laid { file, text, is_unsent });
        }
        copy.configure(&config)?;
        Ok(copy)
    }

    pub fn source(&self) -> Source {
        let remote_host = self.provider.remote_host.clone();
        Source { database: self.database(), mirror: Some(self.mirror()), remote_host }
    }

    /// The home folder and working directory of every process in the copy.
    pub fn home(&self) -> &Path {
        self.folder.path()
    }

    pub fn state(&self) -> PathBuf {
        self.home().join(".openclaw")
    }

    pub fn database(&self) -> PathBuf {
        self.agent.database_in(&self.state())
    }

    fn mirror(&self) -> PathBuf {
        self.home().join("mirror")
    }

    /// Where our plugin keeps its cache while it runs in the copy.
    pub fn passage_cache(&self) -> PathBuf {
        self.home().join("cache")
    }

    pub fn extra_paths_inside(&self) -> Vec<Value> {
        self.extra_paths(Some(&self.mirror()))
    }

    pub(super) fn observer_log(&self) -> PathBuf {
        self.home().join("searches.jsonl")
    }

    /// The agent's extra paths in full, as they lie under `mirror` or else for real.
    fn extra_paths(&self, mirror: Option<&Path>) -> Vec<Value> {
        let place = |written: &Value| {
            let path = host::expand_tilde(written.as_str().unwrap_or_default().trim().into());
            let real = super::agent::resolve(&self.agent.workspace(), &path);
            json!(mirror.map_or(real.clone(), |mirror| in_mirror(mirror, &real)).to_string_lossy())
        };
        let mut paths = Vec::new();
        for entry in self.agent.search_settings().extra_paths() {
            let path = place(entry.get("path").unwrap_or(entry));
            let path = entry
                .get("pattern")
                .map_or(path.clone(), |own| json!({"path": path, "pattern": own}));
            paths.extend((!paths.contains(&path)).then_some(path));
        }
        paths
    }

    pub(super) fn copy_notes(&self) -> Result<()> {
        let (real, mirror) = (self.agent.workspace(), self.mirror());
        for (path, file) in
            self.agent.indexed_files(&real, self.agent.search_settings().extra_paths())
        {
            let to = in_mirror(&mirror, &super::agent::resolve(&real, path.as_ref()));
            // A running agent may have deleted the note since it was listed.
            copy_file(&file, &to)
                .or_else(|error| if file.exists() { Err(error) } else { Ok(()) })?;
        }
        for file in PROMPT_FILES.iter().map(|name| real.join(name)).filter(|file| file.is_file()) {
            let (to, target) = (in_mirror(&mirror, &file), fs::read_link(&file).ok());
            let target =
                target.map(|target| in_mirror(&mirror, &super::agent::resolve(&real, &target)));
            copy_file(&file, target.as_ref().unwrap_or(&to))?;
            // OpenClaw itself then decides whether it follows the link.
            #[cfg(unix)]
            target.map(|target| std::os::unix::fs::symlink(target, to)).transpose()?;
        }
        Ok(())
    }

    fn copy_index(&self, source: &Source) -> Result<()> {
        index::copy_memory_tables(&source.database, &self.database())?;
        let database = Connection::open(self.database())?;
        // Indexing would drop the chunks of each conversation that is listed here and absent.
        database.execute("DELETE FROM memory_index_sources WHERE source <> 'memory'", [])?;
        // An index names the real extra paths by a hash. If ours differs, OpenClaw reports the mismatch.
        let multimodal = self.agent.search_settings().at("multimodal").clone();
        let scopes = |mirror| notes::scope_hashes(self.extra_paths(mirror), &multimodal);
        let mirror = self.mirror();
        for (from, to) in scopes(source.mirror.as_deref()).iter().zip(scopes(Some(&mirror))) {
            let sql = "UPDATE memory_index_meta SET value = replace(value, ?, ?) WHERE key = ?";
            database.execute(sql, params![from, to, META_KEY])?;
        }
        Ok(())
    }

    pub fn config(&self) -> &Value {
        &self.config
    }

    /// Merges `changes` into the copy's configuration.
    pub fn configure(&mut self, changes: &Value) -> Result<()> {
        config::merge(&mut self.config, changes, false);
        files::write_private(&self.state().join("openclaw.json"), self.config.to_string())
    }

    fn confine(&self, mut command: Command) -> Command {
        copy_config::set_environment(self, &mut command);
        command.current_dir(self.home());
        command
    }

    /// The `openclaw` command, in the copy.
    pub fn command(&self) -> Command {
        self.confine(self.agent.install.command())
    }

    pub(super) fn node(&self) -> Command {
        self.confine(Command::new(&self.agent.install.node))
    }

    /// What OpenClaw's own validator says against the copy's configuration.
    pub fn objection(&self) -> Result<Option<String>> {
        let _asking = self.agent.resources.progress.task("Having OpenClaw check the settings", 0);
        let mut command = self.command();
        let output =
            child::output(command.args(["config", "validate", "--json"]), INDEXING_PATIENCE);
        let reply: Value = serde_json::from_slice(&output?.stdout).unwrap_or_default();
        let [path, message] = ["path", "message"].map(|field| reply["issues"][0][field].as_str());
        let objection = format!("{}: {}", path.unwrap_or_default(), message.unwrap_or("invalid"));
        Ok((reply["valid"] == false).then(|| crate::privacy::redact(&objection)))
    }

    /// Has the index claim every note as it is, so that no search or gateway starts to index one. The
    /// copy then searches just what the owner's index holds, while the prompt has the newest text.
    pub(super) fn hold_index_still(&self) -> Result<()> {
        if !self.database().exists() {
            return Ok(());
        }
        let database = Connection::open(self.database())?;
        database.busy_timeout(Duration::from_secs(10))?;
        let mut claim = database.prepare(
            "INSERT INTO memory_index_sources (path, source, hash, mtime, size) VALUES (?1, 'memory', ?2, 0, 0)
             ON CONFLICT (path, source) DO UPDATE SET hash = ?2 WHERE hash <> ?2",
        )?;
        for (path, note) in &self.laid {
            claim.execute([path, &notes::hash(&note.text)])?;
        }
        Ok(())
    }

    /// After an upgrade, OpenClaw's first search rebuilds the index from every note that it can see. So
    /// `search` is that first one, and sees only the notes that the provider has had.
    pub(super) fn without_unsent<T>(&self, search: impl FnOnce() -> T) -> Result<T> {
        let unsent = || self.laid.values().filter(|note| note.is_unsent).map(|note| &note.file);
        unsent().try_for_each(|file| fs::rename(file, file.with_added_extension("held")))?;
        let outcome = search();
        unsent().try_for_each(|file| fs::rename(file.with_added_extension("held"), file))?;
        self.hold_index_still().map(|()| outcome)
    }

    /// Takes out every note that a remote provider has never had, unless `consent` covers it.
    pub(super) fn keep_only_consented(&mut self, consent: &IndexConsent) -> Result<()> {
        let host = self.provider.remote_host.as_deref();
        let is_withheld = |_: &String, note: &mut Laid| {
            std::mem::take(&mut note.is_unsent) && !consent.covers(host, &note.text)
        };
        let withheld: Vec<_> = self.laid.extract_if(.., is_withheld).collect();
        withheld.iter().try_for_each(|(_, note)| files::remove(&note.file))
    }

    /// Has OpenClaw bring the copy's index up to date, as the owner would with the same command.
    pub fn index(&mut self, consent: &IndexConsent) -> Result<()> {
        let _indexing = self.agent.resources.progress.task("Indexing the private copy", 0);
        self.keep_only_consented(consent)?;
        let mut command = self.command();
        command.args(["memory", "index", "--agent", &self.agent.id]);
        let output =
            child::output(&mut command, INDEXING_PATIENCE).context("cannot run OpenClaw")?;
        let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
        // With no provider named, a failed one leaves an index of keywords, and no error.
        let lacks_vectors = || {
            let built = Built::read(&self.database()).unwrap_or_default();
            self.provider.embeds() && !built.has_vectors()
        };
        if !output.status.success() || lacks_vectors() {
            return Err(Failure::of(&said).into());
        }
        Ok(())
    }
}

impl Agent {
    /// Has the provider embed one invented note, and gives the length of its vector.
    pub fn test_provider(&self) -> Result<usize> {
        /// No embedding model has fewer dimensions.
        const NARROWEST: usize = 32;
        let text = MemoryText::new("A test of the embedding provider.");
        let note =
            WorkspaceFile { path: "memory/test.md".into(), text, mode: 0o600, is_invented: true };
        let mut copy = StateCopy::new(self, None, &[note])?;
        copy.index(&IndexConsent::default())?;
        let width = index::Chunks::read(&copy.database(), |_| true)?.width;
        Ok(width.filter(|&width| width >= NARROWEST).ok_or(Failure::BadVectors)?)
    }
}
