//! Our OpenClaw plugin, which adds `openclaw bench` and carries the remedies that act in a turn.

use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use include_dir::{Dir, include_dir};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::models::encoders;
use crate::storage::home::Home;
use crate::storage::{child, files};
use crate::text::format;
use crate::{host, privacy};

pub const ID: &str = "openclaw-bench";
const PATIENCE: Duration = Duration::from_secs(600);
static PACKAGE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/plugin/package");

/// Each profile has a folder of its own, so that removing one leaves the others working.
pub fn folder(home: &Home, state_dir: &Path) -> PathBuf {
    let profile = Sha256::digest(state_dir.as_os_str().as_encoded_bytes());
    home.path().join("plugins").join(hex::encode(&profile[..4])).join(ID)
}

/// Writes the plugin, and tells it where this binary, its cache and the models are.
pub fn unpack(folder: &Path, cache_home: &Path) -> Result<()> {
    files::create_private_dir(folder)?;
    write_files(&PACKAGE, folder)?;
    let mut installation = folders(cache_home)?;
    installation["path"] = text_of(&lasting_binary(folder)?)?.into();
    files::write_private(&folder.join("binary.json"), installation.to_string())
}

/// A plugin that npm installed gets these as its setting `folders`.
pub fn folders(cache_home: &Path) -> Result<Value> {
    Ok(json!({"cacheHome": text_of(cache_home)?, "models": text_of(&encoders::folder()?)?}))
}

/// npx runs us from a cache that may be emptied, so the plugin then gets a copy of its own.
fn lasting_binary(folder: &Path) -> Result<PathBuf> {
    let binary = std::env::current_exe()?;
    if !binary.iter().any(|part| part == "_npx") {
        return Ok(binary);
    }
    let copy = folder.join(binary.file_name().unwrap_or_default());
    // A search may be running the earlier copy, which then cannot be written over.
    files::remove(&copy)?;
    std::fs::copy(&binary, &copy).with_context(|| format!("cannot write {}", copy.display()))?;
    Ok(copy)
}

/// OpenClaw refuses a plugin that others may write to, as a lax umask would have it.
fn write_files(package: &Dir<'_>, folder: &Path) -> Result<()> {
    for file in package.files() {
        files::write_private(&folder.join(file.path()), file.contents())?;
    }
    package.dirs().try_for_each(|inner| write_files(inner, folder))
}

fn openclaw(arguments: &[&str]) -> Result<()> {
    let output = child::output(host::install::command()?.args(arguments), PATIENCE)
        .context("cannot run `openclaw`")?;
    if !output.status.success() {
        let words: Vec<_> = arguments.iter().map(|word| host::quote(word)).collect();
        bail!("`openclaw {}` failed ({}){}", words.join(" "), output.status, reason(&output));
    }
    Ok(())
}

/// The end of what OpenClaw printed. These commands read no memory, but may quote a setting.
fn reason(output: &Output) -> String {
    let said = if output.stderr.trim_ascii().is_empty() { &output.stdout } else { &output.stderr };
    let said = privacy::redact(&console::strip_ansi_codes(&String::from_utf8_lossy(said)));
    let lines: Vec<_> = said.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    if lines.is_empty() {
        return ", and gave no reason".to_owned();
    }
    let indented = |line: &&str| format!("\n  {}", format::printable(&format::shorten(line, 400)));
    let last: String = lines[lines.len().saturating_sub(8)..].iter().map(indented).collect();
    format!(". OpenClaw said:{last}")
}

fn text_of(path: &Path) -> Result<&str> {
    path.to_str().with_context(|| {
        format!("OpenClaw cannot use {}, which is not valid Unicode; move it", path.display())
    })
}

/// Releases up to 2026.7.35 reject the flags that later ones need where there is no terminal.
pub fn install(folder: &Path, home: &Home, is_old_release: bool) -> Result<()> {
    unpack(folder, home.path())?;
    let flags: &[_] = if is_old_release { &[] } else { &["--force", "--accept-capabilities"] };
    openclaw(&[&["plugins", "install", "--link", text_of(folder)?], flags].concat())
        .context("OpenClaw did not take the plugin; `openclaw-bench` works without it")?;
    // An earlier uninstall leaves the plugin switched off.
    openclaw(&["plugins", "enable", ID])
}

pub fn uninstall(is_old_release: bool) -> Result<()> {
    openclaw(&["plugins", "uninstall", ID, "--force"])?;
    // Later releases leave an entry that says the plugin is off.
    if is_old_release {
        Ok(())
    } else {
        openclaw(&["config", "unset", &format!("plugins.entries.{ID}")])
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_plugin_has_the_version_of_the_crate() {
        let manifest = super::PACKAGE.get_file("package.json").unwrap().contents();
        let manifest: serde_json::Value = serde_json::from_slice(manifest).unwrap();
        assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
    }
}
