import assert from "node:assert/strict";
import { test } from "node:test";

import { chooseAgent, merge } from "../../src/openclaw/scripts/config.mjs";

test("merging goes to every depth, replaces lists, and changes neither side", () => {
  const base = { query: { maxResults: 6, minScore: 0.35 }, sources: ["memory", "sessions"] };
  const merged = merge(base, { query: { maxResults: 12 }, sources: ["memory"] });
  assert.deepEqual(merged, { query: { maxResults: 12, minScore: 0.35 }, sources: ["memory"] });
  assert.equal(base.query.maxResults, 6);
});

test("the agent is the one named, else the default, and several keyed ones need a choice", () => {
  const config = { agents: { entries: { Home: {}, work: {} } } };
  assert.equal(chooseAgent({}, null).id, "main");
  assert.equal(chooseAgent(config, "HOME").id, "home");
  assert.equal(chooseAgent({ agents: { list: [{ id: "a" }, { id: "b", default: true }] } }, null).id, "b");
  assert.throws(() => chooseAgent(config, null), { code: "unknown-agent" });
});
