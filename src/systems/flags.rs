//! The flags that choose a system and its store.

use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;

use super::System;
use crate::questions::TestSet;
use crate::store::Options;

#[derive(Args, Clone)]
#[command(next_help_heading = "Which store (by default, the first found in the usual places)")]
pub struct TargetFlags {
    /// The memory system
    #[arg(long, value_parser = PossibleValuesParser::new(System::ALL.map(System::name)))]
    target: Option<String>,
    /// Its database; the system is recognised by the tables
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "org", "namespace"])]
    db: Option<PathBuf>,
    /// Use a fictional store
    #[arg(long, conflicts_with = "db")]
    demo: bool,
    /// The agent, where there are several
    #[arg(long, value_name = "ID")]
    agent: Option<String>,
    /// TinkerClaw: its own library, or our replica of its ranking
    #[arg(long, hide_short_help = true, value_parser = ["live", "replica"])]
    engine: Option<String>,
    /// Memrok: the plugin's folder
    #[arg(long, hide_short_help = true, value_name = "DIR")]
    plugin: Option<PathBuf>,
    /// Loom: the server [default: LOOM_BASE_URL; the token is LOOM_API_KEY]. Mem0: the server [the
    /// key is MEM0_API_KEY]
    #[arg(long, hide_short_help = true)]
    url: Option<String>,
    /// Loom: the organisation
    #[arg(long, hide_short_help = true)]
    org: Option<String>,
    /// Loom: the namespace
    #[arg(long, hide_short_help = true)]
    namespace: Option<String>,
    /// Mem0: whose memories
    #[arg(long, hide_short_help = true, value_name = "ID")]
    user: Option<String>,
    /// Mem0: the Python library's configuration, as JSON
    #[arg(long, hide_short_help = true, value_name = "FILE")]
    mem0_config: Option<PathBuf>,
    /// Any other system: a program that speaks the runner protocol
    #[arg(long, hide_short_help = true, value_name = "COMMAND")]
    runner: Option<String>,
}

impl TargetFlags {
    /// For the owner's commands, whose demo is that of daily notes.
    pub fn owners_options(self, testset: Option<&TestSet>) -> Options {
        let mut options = self.options(testset);
        if options.demo && options.engine.is_none() {
            options.system.get_or_insert_with(|| super::demo::NAME.to_owned());
        }
        options
    }

    pub fn options(self, testset: Option<&TestSet>) -> Options {
        Options {
            system: self.target,
            db: self.db,
            demo: self.demo,
            agent: self.agent,
            engine: self.engine,
            plugin: self.plugin,
            url: self.url,
            org: self.org,
            namespace: self.namespace,
            user: self.user,
            mem0_config: self.mem0_config,
            runner: self.runner,
            defaults: testset.map(|testset| testset.header.clone()).unwrap_or_default(),
            scratch_only: false,
        }
    }
}

/// The flags that were given and that only some systems take, each with those systems.
pub(super) fn given(options: &Options) -> Vec<(&'static str, &'static [System])> {
    use System::*;
    let flags: [(_, _, &[System]); _] = [
        (options.agent.is_some(), "--agent", &[OpenClaw, Engram, Mem0, Memrok]),
        (options.engine.is_some(), "--engine", &[TinkerClaw]),
        (options.mem0_config.is_some(), "--mem0-config", &[Mem0]),
        (options.namespace.is_some(), "--namespace", &[Loom]),
        (options.org.is_some(), "--org", &[Loom]),
        (options.plugin.is_some(), "--plugin", &[Memrok]),
        (options.runner.is_some(), "--runner", &[Runner]),
        (options.url.is_some(), "--url", &[Loom, Mem0]),
        (options.user.is_some(), "--user", &[Mem0]),
        (options.demo, "--demo", &[TinkerClaw, Bm25, Demo]),
    ];
    flags.into_iter().filter(|flag| flag.0).map(|(_, name, systems)| (name, systems)).collect()
}
