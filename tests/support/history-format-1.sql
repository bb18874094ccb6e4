-- A history as format 1 stores it. Every later release must open it, so this file never changes.
PRAGMA user_version = 1;
CREATE TABLE runs (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, store TEXT NOT NULL, instrument TEXT NOT NULL, record TEXT NOT NULL);
CREATE INDEX runs_by_store ON runs (store, instrument);
CREATE TABLE audits (
    run TEXT NOT NULL, query TEXT NOT NULL, memory TEXT NOT NULL, rating INTEGER NOT NULL, PRIMARY KEY (run, query, memory));
CREATE TABLE reports (instance TEXT NOT NULL, collected_at TEXT NOT NULL);

INSERT INTO runs VALUES (1, '0a0b0c0d', '5555aaaa5555aaaa5555aaaa5555aaaa',
'{"system":"tinkerclaw","engine":"live","judge":"embed-v1","testset":"standard-v1-first-1","k":5,"pool":"arms1+random"}',
'{"id": "0a0b0c0d", "time": "2026-12-01T10:00:00Z", "seed": 1, "kind": "queries",
  "instrument": {"system": "tinkerclaw", "engine": "live", "judge": "embed-v1", "testset": "standard-v1-first-1", "k": 5, "pool": "arms1+random"},
  "store": {"id": "5555aaaa5555aaaa5555aaaa5555aaaa", "demo": false, "version": "abc1234", "memories": 3},
  "judge": {"served_model": null, "agreement": {"with": "local-v1", "pairs": 3, "kappa": {"mean": 0.5, "low": null, "high": null}, "weighted_kappa": null}},
  "ablation": true, "arms": [{"name": "with-activation", "baseline": false}, {"name": "random", "baseline": true}], "returns_set": false,
  "queries": [{"id": "S01", "text": "server hostnames and ports", "category": "semantic", "difficulty": "easy", "ability": null,
    "style": "topical", "cluster": null, "lists": [[1, 0], [2]], "latency_ms": 12.5,
    "pool": [{"memory": "a1", "excerpt": "e1", "rating": 5}, {"memory": "a2", "excerpt": "e2", "rating": 3, "mark": "summary"},
      {"memory": "a3", "excerpt": "e3", "rating": 1, "mark": "near-duplicate"}]}],
  "skipped": {}, "notes": [{"code": "few-queries", "message": "A note."}],
  "findings": [{"code": "crowding-summaries", "message": "A message.", "remedy": "A remedy.", "queries": ["S01"], "cost": 0.1}]}');
INSERT INTO audits VALUES ('0a0b0c0d', 'S01', 'a1', 4);
INSERT INTO reports VALUES ('0123abcd-012', '2026-12-01T11:00:00Z');
