// The plugin with the real binary, which `cargo test` builds first.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { globSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { BINARY, MODELS, NOTE, startHost } from "./fake-host.mjs";

const KEY = { query: "Where is the spare key?" };
const WITH_MODEL = { settings: { keepOldNotes: true } };
const RECORD_BYTES = 16 + 384 + 4;
const vectorsOf = (host) => globSync(host.path("state/passages/*/vectors"))[0];

test("with no setting on, nothing is registered for a turn", async (t) => {
  assert.deepEqual((await startHost(t, { settings: {} })).registered, {});
  const { registered } = await startHost(t, { settings: { memoryHabits: true } });
  assert.deepEqual(Object.keys(registered), ["prompt"]);
  assert.match(registered.prompt({ availableTools: new Set(["memory_search"]) }).join(), /run memory_search/);
  assert.doesNotMatch(registered.prompt({ availableTools: new Set() }).join(), /memory_search/);
});

test("a list of agents gives the habits to those alone, and to nobody whom the host does not name", async (t) => {
  const { registered } = await startHost(t, { settings: { memoryHabits: ["work"] } });
  const prompts = [{ agentId: "work" }, { agentSessionKey: "agent:work:main" }, { agentId: "main" }, {}];
  assert.deepEqual(prompts.map((prompt) => registered.prompt(prompt).length > 0), [true, true, false, false]);
});

test("a new note is found and a deleted one is gone at the next search, also from the cache", async (t) => {
  const host = await startHost(t, WITH_MODEL);
  host.write("main/memory/cello.md", "- Odile is learning to play the cello\n");
  assert.match(await host.search({ query: "musical instrument" }), /Source: memory\/cello.md#L1-L1\n- Odile/);
  assert.equal(statSync(vectorsOf(host)).size, 2 * RECORD_BYTES);
  assert.equal(statSync(vectorsOf(host)).mode & 0o077, 0);
  rmSync(host.path("main/memory/cello.md"));
  const stale = { results: [{ path: "memory/cello.md", source: "memory", snippet: "Odile" }] };
  assert.doesNotMatch(await host.search({ query: "Odile's spare key" }, { stock: stale }), /Odile/);
  assert.equal(statSync(vectorsOf(host)).size, RECORD_BYTES);
});

test("hits from conversations, a wiki and pictures stay, and those from notes are replaced", async (t) => {
  const host = await startHost(t);
  const results = [
    { path: "memory/2020-01-05.md", source: "memory", snippet: "REPLACED" },
    { path: "sessions/main/a.jsonl", source: "sessions", snippet: "SAID" },
    { path: "keys.md", corpus: "wiki", snippet: "WIKI" },
    { path: "photos/key.png", source: "memory", snippet: "PICTURE" },
  ];
  const text = await host.search({ ...KEY, corpus: "all" }, { stock: { results } });
  assert.match(text, /blue sign.*SAID.*WIKI.*PICTURE/s);
  assert.doesNotMatch(text, /REPLACED/);
  assert.equal(await host.search({ query: "zebra" }, { stock: { results } }), undefined);
});

for (const [reason, script] of [
  ["not-started", undefined],
  ["timed-out", "trap '' TERM; exec sleep 60"],
  ["crashed", "kill -SEGV $$"],
  ["crashed", `echo '{"text": "half'`],
  ["crashed", "exec yes"],
]) {
  test(`the stock result passes, and the failure is logged without text: ${script ?? "no binary"}`, async (t) => {
    const host = await startHost(t);
    host.install({ path: script ? host.write("broken", `#!/bin/sh\n${script}\n`, 0o755) : host.path("absent") });
    if (!script) t.mock.property(process, "env", { PATH: host.path("nothing") });
    assert.equal(await host.search({ query: "SECRET key ".repeat(20_000) }), undefined);
    assert.equal(JSON.parse(host.log()).reason, reason);
    assert.doesNotMatch(host.log(), /SECRET/);
  });
}

test("nothing throws, whatever the host passes", async (t) => {
  const host = await startHost(t);
  for (const event of [undefined, {}, { toolName: "memory_search" }, { toolName: "tool_call", args: null, result: 7 }]) {
    assert.equal(await host.registered.middleware(event, undefined), undefined);
  }
  assert.equal(await host.search(KEY, { stock: { status: "blocked" } }), undefined);
  host.config = null;
  assert.equal(await host.search(KEY), undefined);
});

test("a damaged cache is mended", async (t) => {
  const host = await startHost(t, WITH_MODEL);
  await host.search(KEY);
  const sound = readFileSync(vectorsOf(host));
  for (const damaged of [Buffer.from(sound).fill(7, 100, 110), Buffer.concat([randomBytes(999), sound])]) {
    writeFileSync(vectorsOf(host), damaged);
    assert.match(await host.search(KEY), /blue sign/);
    assert.deepEqual(readFileSync(vectorsOf(host)), sound);
  }
});

test("on a full disk the search is answered, and a deleted note still leaves the cache", async (t) => {
  const host = await startHost(t, WITH_MODEL);
  await host.search(KEY);
  host.write(NOTE, "- The spare key is now in the car\n");
  host.install({ path: host.write("full", `#!/bin/sh\ntrap '' XFSZ; ulimit -f 0; exec '${BINARY}' "$@"\n`, 0o755) });
  assert.match(await host.search(KEY), /in the car/);
  assert.equal(statSync(vectorsOf(host)).size, 0);
  host.install({ cacheHome: host.write("a-file", "") });
  assert.match(await host.search(KEY), /in the car/);
});

test("with the model missing, keywords answer and that is logged", async (t) => {
  const host = await startHost(t, WITH_MODEL);
  host.install({ models: host.path("absent") });
  assert.match(await host.search(KEY), /blue sign/);
  assert.equal(JSON.parse(host.log()).reason, "model-missing");
});

test("notes in another language are never given to the English model", async (t) => {
  const host = await startHost(t, WITH_MODEL);
  symlinkSync(join(MODELS, "all-MiniLM-L6-v2"), join(dirname(host.write("english/.keep", "")), "all-MiniLM-L6-v2"));
  host.install({ models: host.path("english") });
  host.write(NOTE, "- Запасной ключ висит за синей вывеской\n");
  assert.match(await host.search({ query: "Где запасные ключи?" }), /за синей вывеской/);
  assert.equal(JSON.parse(host.log()).reason, "model-missing");
});

test("a plugin from npm takes its folders from its settings", async (t) => {
  const folders = {};
  const host = await startHost(t, { settings: { keepOldNotes: true, folders } });
  Object.assign(folders, { cacheHome: host.path("state"), models: MODELS });
  rmSync(host.path("plugin/binary.json"));
  assert.equal(await host.search(KEY), undefined);
  assert.equal(JSON.parse(host.log()).reason, "not-started");
  const name = `plugin/node_modules/openclaw-bench-${process.platform}-${process.arch}/openclaw-bench`;
  host.write(name, `#!/bin/sh\nexec '${BINARY}' "$@"\n`, 0o755);
  assert.match(await host.search(KEY), /blue sign/);
  assert.equal(statSync(vectorsOf(host)).size, RECORD_BYTES);
});

test("binary junk in a note costs nothing but itself", async (t) => {
  const host = await startHost(t);
  host.write("main/memory/junk.md", Buffer.concat([randomBytes(100_000), Buffer.from("\n\n- The gate key is green\0\n")]));
  const text = await host.search(KEY);
  assert.match(text, /gate key is green.*blue sign/s);
  assert.doesNotMatch(text, /[^\P{Cc}\n\t\r]/u);
});

test("eight searches at once each get their own answer, and leave a sound cache", async (t) => {
  const host = await startHost(t, WITH_MODEL);
  const things = ["kiln", "loom", "anvil", "lathe", "churn", "press", "forge", "mill"];
  for (const thing of things) host.write(`main/memory/${thing}.md`, `- The ${thing} stands in the barn\n`);
  const texts = await Promise.all(things.map((query) => host.search({ query })));
  // On a busy machine a search may give up, which leaves the agent its stock result.
  for (const [index, text] of texts.entries()) {
    assert.ok(text?.includes(`The ${things[index]} stands`) ?? host.log().includes("timed-out"));
  }
  assert.match(await host.search(KEY), /blue sign/);
  assert.equal(statSync(vectorsOf(host)).size % RECORD_BYTES, 0);
});

for (const version of ["2026.9.6", "2026.7.35"]) {
  const configOf = (shared, own) =>
    version === "2026.9.6"
      ? { memory: { search: shared }, agents: { entries: { main: { memory: { search: own } }, work: {} } } }
      : { agents: { defaults: { memorySearch: shared }, list: [{ id: "Main", memorySearch: own }, { id: "work" }] } };

  test(`${version}: only the notes that OpenClaw indexes for this agent are shown`, async (t) => {
    const host = await startHost(t, { version });
    host.config = configOf({ extraPaths: ["shared"] }, { extraPaths: ["own"] });
    const files = ["main/shared/a.md", "main/own/a.md", "main/USER.md", "main/SOUL.md", "work/memory/a.md", "work/own/a.md"];
    for (const file of files) host.write(file, `- A key lies in ${file}\n`);
    symlinkSync(host.path("work/memory"), host.path("main/memory/linked"));
    symlinkSync(host.path("work/memory/a.md"), host.path("main/memory/linked.md"));
    host.write("main/MEMORY.md", "- A key lies in hiding <!-- project: -->\n- A key lies in shop <!-- project: shop -->\n");
    const places = async (query, caller) => [...(await host.search({ query }, caller)).matchAll(/lies in (\S+)/g)].map((it) => it[1]).sort();
    const user = version === "2026.9.6" ? ["main/USER.md"] : [];
    assert.deepEqual(await places("key"), [...user, "main/own/a.md", "main/shared/a.md", "shop"]);
    assert.deepEqual(await places("keys", { agentId: "work" }), ["work/memory/a.md"]);
  });

  test(`${version}: a list of agents switches passages on for those alone`, async (t) => {
    const host = await startHost(t, { version, settings: { keepOldNotes: ["Work"], withoutModel: true } });
    host.config = configOf();
    host.write("work/memory/a.md", "- The key is at the desk\n");
    assert.equal(await host.search(KEY), undefined);
    assert.match(await host.search({ query: "key" }, { agentId: "work" }), /at the desk/);
  });

  test(`${version}: a search that is not of this agent's notes is left alone`, async (t) => {
    const host = await startHost(t, { version });
    for (const corpus of ["sessions", "wiki", "new"]) assert.equal(await host.search({ ...KEY, corpus }), undefined);
    assert.equal(await host.search({ query: "key" }, { sessionKey: "agent:main:main:active-memory:0a1b" }), undefined);
    for (const config of [
      configOf({ enabled: false }),
      configOf({}, { enabled: false }),
      configOf({ sources: ["sessions"] }),
      configOf({ sources: ["memory"] }, { sources: ["sessions"] }),
      { plugins: { slots: { memory: "memory-lancedb" } } },
      { memory: { backend: "qmd" } },
      { agents: { entries: { other: {} } } },
    ]) {
      host.config = config;
      assert.equal(await host.search(KEY), undefined, JSON.stringify(config));
    }
    host.config = configOf({ enabled: false }, { enabled: true });
    assert.match(await host.search(KEY), /blue sign/);
  });
}

test("2026.7.35: two agents whose calls have one id never get each other's notes", async (t) => {
  const host = await startHost(t, { version: "2026.7.35" });
  assert.match(await host.search(KEY), /blue sign/);
  assert.equal(await host.search(KEY, { agentId: "work" }), undefined);
});
