//! The Python library, searching a copy of its embedded Qdrant store.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context as _, Result, bail};
use serde_json::{Value, json};

use super::{NAME, SCRIPTS, embedder};
use crate::resources::Resources;
use crate::runner::Runner;
use crate::storage::files;
use crate::storage::scratch::Scratch;
use crate::storage::sqlite::Reader;
use crate::store::{Options, StoreLocation};
use crate::{exit, input};

const RUNNER: &str = "systems/mem0/scripts/runner.py";
const DEFAULT_STORE: &str = "/tmp/qdrant";

pub fn is_store(folder: &Path) -> bool {
    folder.join("meta.json").is_file() && folder.join("collection").is_dir()
}

pub fn start(db: Option<&Path>, options: &Options, resources: &Rc<Resources>) -> Result<Runner> {
    let config = options.mem0_config.as_deref().map_or(Ok(json!({})), read_config)?;
    let folder = Scratch::new(&resources.home)?;
    let store = (!options.scratch_only).then(|| find_store(db, &config)).transpose()?;
    let snapshot = folder.path().join("snapshot");
    store.as_deref().map(|store| copy(store, &snapshot)).transpose()?;

    // The settings may hold keys, which must not appear on a command line.
    let config_file = folder.path().join("config.json");
    files::write_private(&config_file, config.to_string())?;
    let remote = remote_host(&config["embedder"]);
    let arguments = json!({
        "config": config_file.to_string_lossy(),
        "snapshot": store.as_ref().map(|_| snapshot.to_string_lossy()),
        "user": options.user,
        "agent": options.agent,
        "embedsLocally": remote.is_none(),
    });
    let python = which::which("python3").or_else(|_| which::which("python")).ok();
    let python = python.context("python3 is not on the PATH; activate Mem0's environment")?;
    let mut command = Runner::bundled(&python, &folder, (&SCRIPTS, RUNNER), &arguments)?;
    super::confine(&mut command, folder.path());
    resources.progress.status("Starting Mem0's library.");
    let mut runner = Runner::start(command, Some(folder), Rc::new(remedy), resources)?;

    let Some(scope) = runner.hello.extra["scope"].as_str() else {
        return Err(exit::usage(
            "this store holds the memories of several users or agents, and a search sees those of \
             one; choose with --user or --agent",
        ));
    };
    let place = StoreLocation::of_file(NAME, &store.unwrap_or_default()).location;
    runner.hello.store = Some(format!("{place} ({scope})"));
    runner.hello.remote_embeddings = remote;
    Ok(runner)
}

fn read_config(path: &Path) -> Result<Value> {
    // The parser's own message could quote a key.
    let config = json5::from_str(&input::read_text(path, input::MIB)?).ok();
    config.filter(Value::is_object).with_context(|| {
        format!(
            "{} is not a JSON object; save the one that you give to Memory.from_config",
            path.display()
        )
    })
}

fn find_store(db: Option<&Path>, config: &Value) -> Result<PathBuf> {
    let (provider, settings) =
        (&config["vector_store"]["provider"], &config["vector_store"]["config"]);
    let is_served = ["url", "host", "api_key"].iter().any(|key| settings[key].is_string());
    if provider.as_str().is_some_and(|name| name != "qdrant") || is_served && db.is_none() {
        bail!(
            "only Mem0's embedded Qdrant store can be copied and searched here; \
             measure another through a Mem0 server with --url, or through --runner"
        );
    }
    let named = db.or(settings["path"].as_str().map(Path::new));
    let store = named.unwrap_or(Path::new(DEFAULT_STORE));
    if !is_store(store) {
        bail!(
            "there is no Mem0 store in {}; name the library's Qdrant folder with --db, \
             its settings with --mem0-config, or a server with --url",
            store.display()
        );
    }
    // The store is made of pickles, and loading one runs its code.
    #[cfg(unix)]
    if named.is_none()
        && std::os::unix::fs::MetadataExt::uid(&store.metadata()?)
            != rustix::process::getuid().as_raw()
    {
        bail!("{DEFAULT_STORE} belongs to another user; if you trust it, name it with --db");
    }
    Ok(store.to_owned())
}

/// Qdrant locks its folder, and the user's program may hold that lock.
fn copy(store: &Path, to: &Path) -> Result<()> {
    let unreadable = || format!("cannot read {}; check its permissions", store.display());
    let meta = std::fs::read(store.join("meta.json")).with_context(unreadable)?;
    files::write(&to.join("meta.json"), meta)?;
    for collection in store.join("collection").read_dir().with_context(unreadable)?.flatten() {
        let database = collection.path().join("storage.sqlite");
        if database.is_file() {
            let folder = to.join("collection").join(collection.file_name());
            files::create_private_dir(&folder)?;
            Reader::open(&database)?.copy_to(&folder.join("storage.sqlite"))?;
        }
    }
    Ok(())
}

fn remote_host(embedder: &Value) -> Option<String> {
    let provider = embedder["provider"].as_str().unwrap_or("openai");
    let variables: &[&str] = match provider {
        "openai" => &["OPENAI_API_BASE", "OPENAI_BASE_URL"],
        "ollama" => &["OLLAMA_HOST"],
        _ => &[],
    };
    let configured = embedder["config"][format!("{provider}_base_url")].as_str().map(str::to_owned);
    let from_environment = variables.iter().filter_map(|name| std::env::var(name).ok());
    let address = configured.into_iter().chain(from_environment).find(|text| !text.is_empty());
    embedder::remote_host(provider, address.as_deref().as_slice())
}

fn remedy(code: &str) -> Option<String> {
    let remedy = match code {
        "library-missing" => "activate the Python environment that has `mem0ai`",
        "unsupported-version" => "measuring needs mem0ai 2 or later",
        "bad-config" => "check --mem0-config with Memory.from_config",
        "index-missing" => "name the store's `collection_name` in --mem0-config",
        "index-mismatch" | "credentials" => {
            "give the store's own `embedder` settings with --mem0-config"
        }
        _ => return None,
    };
    Some(remedy.to_owned())
}
