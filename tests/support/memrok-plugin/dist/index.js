// A stand-in for the Memrok plugin: the same interface and side effects, and a far simpler ranking.
// This is source code; it lies in dist/ because the real plugin's entry point does.

import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";

const LAYER_SHARES = { user: 0.5, agent: 0.25, collaboration: 0.25 };
const HALF_LIFE_MS = 30 * 86_400_000;
const PICKS_PER_CATEGORY = 2;
const SCHEMA = `
  PRAGMA journal_mode = WAL;
  CREATE TABLE IF NOT EXISTS nodes (
    key TEXT PRIMARY KEY, layer TEXT, category TEXT, value TEXT, evidence TEXT,
    created_at TEXT, updated_at TEXT, expired_at TEXT, version INTEGER DEFAULT 1,
    emotional_weight REAL DEFAULT 0, reference_count INTEGER DEFAULT 1,
    correction_count INTEGER DEFAULT 0, last_referenced TEXT, first_pass_id TEXT, last_pass_id TEXT);
  CREATE TABLE IF NOT EXISTS node_hygiene (
    node_key TEXT PRIMARY KEY, state TEXT, action TEXT, score REAL, rationale TEXT,
    reason_codes TEXT, details TEXT, source TEXT, created_at TEXT, updated_at TEXT);`;

export function createPluginRegistration(api) {
  const { dbPath = path.join(homedir(), ".memrok/memrok.db"), tokenBudget = 1000 } = api.pluginConfig;
  mkdirSync(path.dirname(dbPath), { recursive: true });
  const store = createStore(dbPath);

  const statusFile = path.join(path.dirname(dbPath), "memrok.status.json");
  const status = { nodeCount: store.queryNodes().length, updatedAt: new Date().toISOString() };
  writeFileSync(`${statusFile}.tmp`, JSON.stringify(status));
  renameSync(`${statusFile}.tmp`, statusFile);
  console.log("[memrok] stand-in registered");

  api.registerContextEngine("memrok", () => ({}));
  api.registerService({ id: "memrok-watcher" });
  return { store, injector: createInjector(store, { tokenBudget }), watcher: {}, consolidation: {} };
}

function createStore(dbPath) {
  const db = new DatabaseSync(dbPath);
  db.exec(SCHEMA);
  return {
    queryNodes({ active = true } = {}) {
      const sql = `
        SELECT nodes.*, action FROM nodes LEFT JOIN node_hygiene ON node_key = key
        WHERE (expired_at IS NULL) = ? ORDER BY key`;
      return db.prepare(sql).all(Number(active));
    },
    applyPass({ pass_id: passId, mutations }) {
      const insert = db.prepare(`
        INSERT OR REPLACE INTO nodes
          (key, layer, category, value, created_at, updated_at, first_pass_id, last_pass_id)
        VALUES (:key, :layer, :category, :value, :now, :now, :passId, :passId)`);
      const now = new Date().toISOString();
      db.exec("BEGIN");
      for (const { key, layer, category, value } of mutations) {
        insert.run({ key, layer, category, value, now, passId });
      }
      db.exec("COMMIT");
    },
    upsertNodeHygiene({ nodeKey, state, action, score, rationale, reasonCodes, source }) {
      const insert = db.prepare(`
        INSERT OR REPLACE INTO node_hygiene
          (node_key, state, action, score, rationale, reason_codes, source, created_at, updated_at)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`);
      const now = new Date().toISOString();
      insert.run(nodeKey, state, action, score, rationale, JSON.stringify(reasonCodes), source, now, now);
    },
    close: () => db.close(),
  };
}

// Not exported, as in the real bundle.
function createInjector(store, { tokenBudget = 2000, layerWeights } = {}) {
  const weights = { recency: 0.15, frequency: 0.1, emotional: 0.1, correction: 0.15, semantic: 0.5 };

  function rank(query) {
    const asked = words(query);
    return store
      .queryNodes()
      .map((node) => ({ ...node, overlap: words(node.value).intersection(asked).size }))
      .filter((node) => node.overlap > 0 && node.action !== "exclude")
      .map((node) => ({ ...node, score: relevance(node, asked.size, weights), queryCoverage: node.overlap / asked.size }))
      .sort((left, right) => right.score - left.score);
  }

  return {
    selectWorkingSet({ recentMessages: query = "" } = {}) {
      const ranked = rank(query);
      const items = Object.entries({ ...LAYER_SHARES, ...layerWeights }).flatMap(([layer, share]) =>
        pick(ranked.filter((node) => node.layer === layer), tokenBudget * share),
      );
      return { query, items };
    },
    renderWorkingSet({ items }) {
      const cut = (value) => (value.length > 150 ? `${value.slice(0, value.lastIndexOf(" ", 149))}…` : value);
      const sections = items.map(({ layer, value }) => `\n### ${layer}\n- ${cut(value)}\n`);
      return { text: `## Memory Context (Memrok)\nA preamble.\n${sections.join("")}` };
    },
    getWeights: () => ({ ...weights }),
    setWeight(signal, value) {
      if (signal in weights) weights[signal] = value;
    },
  };
}

function relevance(node, queryWords, weights) {
  const age = Math.max(0, Date.now() - Date.parse(node.updated_at));
  return (
    weights.semantic * (node.overlap / queryWords) +
    weights.recency * 2 ** (-age / HALF_LIFE_MS) +
    weights.frequency * Math.min(1, node.reference_count / 10) +
    weights.emotional * node.emotional_weight +
    weights.correction * Math.min(1, node.correction_count / 10)
  );
}

function pick(ranked, budget) {
  const picked = [];
  let spent = 0;
  for (const node of ranked) {
    if (picked.filter(({ category }) => category === node.category).length >= PICKS_PER_CATEGORY) continue;
    spent += Math.ceil(Math.min(node.value.length, 150) / 4);
    if (spent > budget) break;
    picked.push(node);
  }
  return picked;
}

function words(text) {
  return new Set(text.toLowerCase().match(/[a-z0-9]{4,}/g));
}
