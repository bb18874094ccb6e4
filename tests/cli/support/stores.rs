//! Stores to measure.

use std::path::PathBuf;
use std::sync::OnceLock;

use rusqlite::Connection;
use serde_json::{Value, json};

use super::{Sandbox, contents, copy_folder, project, read_json};

pub const USUAL_PLACE: &str = "home/.openclaw/workspace/db/memory.db";

/// Three memories, each of which answers one of [`known_answers`].
pub const NOTES: [&str; 3] = [
    "The gateway listens on port 8443 behind the proxy.",
    "Backups are restored with restic from the offsite bucket.",
    "Invoices go out on the first Monday of every month.",
];

pub fn known_answers(ids: [&str; 3]) -> Value {
    let queries = ["gateway listens port", "backups restored restic", "invoices Monday month"];
    queries.iter().zip(ids).map(|(query, id)| json!({"query": query, "relevant": [id]})).collect()
}

pub fn notes_by_id() -> Value {
    json!({"a": NOTES[0], "b": NOTES[1], "c": NOTES[2]})
}

impl Sandbox {
    /// A real TinkerClaw store in its usual place: a copy of the demo, which is built once.
    pub fn tinkerclaw(&self) -> PathBuf {
        static DEMO: OnceLock<Vec<u8>> = OnceLock::new();
        let demo = DEMO.get_or_init(|| {
            let builder = Sandbox::new();
            builder.run("collect --demo").succeeds();
            contents(&builder.path("state/demo")).into_values().next().unwrap()
        });
        self.write(USUAL_PLACE, demo)
    }

    pub fn store(&self) -> Connection {
        Connection::open(self.path(USUAL_PLACE)).unwrap()
    }

    pub fn sql(&self, statements: &str) {
        self.store().execute_batch(statements).unwrap();
    }

    pub fn select<T: rusqlite::types::FromSql>(&self, query: &str) -> T {
        self.store().query_row(query, [], |row| row.get(0)).unwrap()
    }

    /// Queries of the demo store with known answers, so that a run needs no judge.
    pub fn demo_answers(&self) -> &'static str {
        self.write("known.csv", "query,relevant\nbooking API host and port,9\nPostgres port,10\nbrand colours,12\nfares for children,15\nvehicle prices,16\n");
        "--testset known.csv"
    }

    pub fn install_tinkerclaw_library(&self) -> PathBuf {
        let library = self.path("home/.openclaw/workspace/skills/agent-memory-ultimate/scripts");
        copy_folder(&project("tests/support/tinkerclaw-library"), &library);
        library
    }

    /// The stand-in plugin, and a store of schema 1 whose keys are `user.note.N`.
    pub fn memrok(&self, notes: &[&str]) -> Connection {
        copy_folder(
            &project("tests/support/memrok-plugin"),
            &self.path("home/.openclaw/extensions/memrok"),
        );
        self.write("home/.memrok/memrok.status.json", "{}");
        let store = Connection::open(self.path("home/.memrok/memrok.db")).unwrap();
        store
            .execute_batch(
                "PRAGMA journal_mode = WAL;
                 CREATE TABLE schema_version (version); INSERT INTO schema_version VALUES (1);
                 CREATE TABLE passes (pass_id, timestamp);
                 CREATE TABLE nodes (key PRIMARY KEY, layer, category, value, created_at, updated_at, expired_at, version DEFAULT 1,
                     emotional_weight DEFAULT 0, reference_count DEFAULT 1, correction_count DEFAULT 0, first_pass_id, last_pass_id)",
            )
            .unwrap();
        for (number, note) in notes.iter().enumerate() {
            let insert = "INSERT INTO nodes (key, layer, category, value, created_at, updated_at) VALUES (?1, 'user', ?1, ?2, ?3, ?3)";
            store
                .execute(
                    insert,
                    (format!("user.note.{number}"), note, jiff::Timestamp::now().to_string()),
                )
                .unwrap();
        }
        store
    }

    /// Rates a small store and collects `report.json`.
    pub fn report(&self) -> Value {
        self.tinkerclaw();
        self.run(&format!("rate --ablation {}", self.demo_answers())).succeeds();
        self.run("collect --output report.json").succeeds();
        read_json(self.path("report.json"))
    }
}
