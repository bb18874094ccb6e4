//! An owner whose `openclaw` is tests/support/scripted_openclaw.py.

use serde_json::{Value, json};

use super::http::{Server, reply};
use super::notes::{WORKSPACE, day};
use super::openclaw::CONFIG;
use super::{Output, Sandbox, project};

pub const CRATES: [&str; 8] =
    ["amber", "birch", "cedar", "dune", "ember", "fjord", "grove", "heath"];

impl Sandbox {
    /// Eight notes that have faded and one that has not, each with a question, all indexed.
    pub fn with_scripted_openclaw(search: Value) -> Self {
        let mut sandbox = Self::new();
        let manifest =
            json!({"name": "openclaw", "version": "2026.9.6", "openclaw": {"schemaVersions": {}}});
        sandbox.write_json("package/package.json", &manifest);
        let script = std::fs::read(project("tests/support/scripted_openclaw.py")).unwrap();
        let script = sandbox.write("package/openclaw.mjs", script);
        // A version manager's launcher would look for Python in the home folder, which a copy moves.
        let python = Output::of(
            std::process::Command::new("python3").args(["-c", "import sys; print(sys.executable)"]),
        );
        sandbox.set("OPENCLAW_BENCH_HOST", json!({"node": python.stdout.trim(), "script": script}));
        sandbox.set("OPENCLAW_STATE_DIR", sandbox.path("home/.openclaw").display());
        sandbox.set("SCRIPTED_LOG", sandbox.path("commands.log").display());
        sandbox.write_json(CONFIG, &json!({"memory": {"search": search}}));
        let mut questions = vec![("Which kettle boils fastest?".to_owned(), "copper")];
        sandbox.write(
            &format!("{WORKSPACE}/memory/{}.md", day(1)),
            "- The copper kettle boils fastest of them all\n",
        );
        let shelves = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"];
        for ((name, shelf), age) in CRATES.into_iter().zip(shelves).zip(100..) {
            let note = format!("- The {name} crate stands on the {shelf} shelf\n");
            sandbox.write(&format!("{WORKSPACE}/memory/{}.md", day(age)), note);
            questions.push((format!("Find {name} crate"), shelf));
        }
        sandbox.write_questions("questions.csv", &questions);
        sandbox.scripted_index("main");
        sandbox
    }

    pub fn scripted_index(&self, agent: &str) {
        let host: Value = serde_json::from_str(&self.env["OPENCLAW_BENCH_HOST"]).unwrap();
        let line = format!("package/openclaw.mjs memory index --agent {agent}");
        Output::of(&mut self.program(host["node"].as_str().unwrap(), &line)).succeeds();
        self.take_commands();
    }

    /// The commands that ran on the owner's real state since the last call.
    pub fn take_commands(&self) -> Vec<String> {
        let commands = self.read("commands.log").lines().map(str::to_owned).collect();
        self.write("commands.log", "");
        commands
    }
}

/// A provider on loopback that counts as remote, since its model is one that Ollama passes on.
pub fn remote_provider() -> (Server, Value) {
    let server = Server::start(|_| reply(200, json!({})));
    let remote = json!({"baseUrl": format!("{}/v1", server.url), "apiKey": "test"});
    (server, json!({"provider": "openai-compatible", "model": "x:cloud", "remote": remote}))
}
