import assert from "node:assert/strict";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { test } from "node:test";

import { armsFor } from "../../src/openclaw/scripts/arms.mjs";
import { Diversity } from "../../src/openclaw/scripts/diversity.mjs";
import { Mirror } from "../../src/openclaw/scripts/mirror.mjs";
import { embeddingHost } from "../../src/openclaw/scripts/provider.mjs";
import { formerState, withSettings } from "../../src/openclaw/scripts/settings.mjs";
import { cosine } from "../../src/openclaw/scripts/vectors.mjs";

test("a repeat drops below a slightly worse result that is new", () => {
  const candidates = [["a b", 1], ["a b", 0.9], ["c d", 0.8], ["e", 0]].map(([snippet, score]) => ({ snippet, score }));
  // The repeat is worth 0.7 * 0.9 - 0.3 = 0.33, and the new one 0.7 * 0.8 = 0.56.
  assert.deepEqual(new Diversity().order(candidates, 0.7).map(({ score }) => score), [1, 0.8, 0.9, 0]);
  assert.equal(new Diversity().order([{ snippet: "a 锅炉", score: 1 }], 0.7), null);
});

test("only parts that are switched on get an arm", () => {
  const query = { minScore: 0, hybrid: { enabled: true, temporalDecay: { enabled: true }, mmr: { enabled: true } } };
  assert.deepEqual([...armsFor({ provider: "none", query }).keys()], ["configured", "no-decay"]);
});

test("vectors of zeros or of another width are unrelated to any", () => {
  assert.deepEqual([cosine([3, 4], [4, 3]), cosine([0, 0], [1, 0]), cosine([1], [1, 0])], [0.96, 0, 0]);
});

test("a setting is put back by its value, or by removing the section that it made", () => {
  const written = { memory: { search: { model: "${MODEL}" } } };
  assert.deepEqual(formerState(written, "memory.search.model"), { key: "memory.search.model", value: "${MODEL}" });
  assert.deepEqual(formerState(written, "memory.search.query.minScore"), { key: "memory.search.query" });
  assert.deepEqual(withSettings(written, { "memory.search.query.minScore": 0 }).memory.search.query, { minScore: 0 });
});

test("the host that embeds is the base URL's, else the provider's own", () => {
  assert.equal(embeddingHost({}, { provider: "openai" }), "api.openai.com");
  assert.equal(embeddingHost({}, { provider: "ollama", remote: { baseUrl: "box.lan:11434" } }), "box.lan");
  assert.equal(embeddingHost({}, { provider: "none" }), undefined);
});

test("a mirror keeps paths from the workspace, and nothing escapes it", (context) => {
  const root = mkdtempSync(path.join(tmpdir(), "mirror-"));
  context.after(() => rmSync(root, { recursive: true }));
  const mirror = new Mirror(root, "/home/workspace");
  const files = new Map([["../notes/a.md", { text: "a" }]]);
  assert.deepEqual(mirror.hold(files), { written: ["../notes/a.md"], gone: [] });
  assert.deepEqual(mirror.hold(new Map(files)), { written: [], gone: [] });
  assert.ok(existsSync(path.join(root, "home/notes/a.md")));
  assert.throws(() => mirror.hold(new Map([["../../../a.md", { text: "a" }]])), /outside/);
  assert.ok(!existsSync(path.join(root, "home/notes/a.md")));
});
