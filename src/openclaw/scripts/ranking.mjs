// Calls OpenClaw's search manager in the private copy, for the ranked lists and arms of `rate`.
// Only `manager.search` is needed. Every private method that is touched here may be absent.
import { readFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { PACKAGE, sdkModule, serve } from "./sdk.mjs";

/** @typedef {import("./sdk.mjs").Json} Json */

/** The steps of a search that its arms can share. */
const STEPS = [
  "embedQueryWithRetry",
  "prepareKeywordSearch",
  "searchVector",
  "searchKeyword",
  "searchKeywordWithFallback",
  "mergeHybridResults",
];

/** @type {Json} */
let manager;
/** @type {Map<string, unknown>} What each step gave for the present query, by its arguments. */
const shared = new Map();
/** @type {unknown} OpenClaw swallows a failed step, and ranks without it. */
let failure;

/**
 * @param {string} agentId
 * @param {"status" | "cli"} purpose A `status` manager neither indexes nor records recalls.
 * @returns {Promise<Json>}
 */
async function openManager(agentId, purpose) {
  const { valid, config: cfg } = await (await sdkModule("health")).readConfigFileSnapshot({ observe: false });
  if (!valid) throw new Error("invalid config");
  (await sdkModule("runtime-config-snapshot")).setRuntimeConfigSnapshot(cfg);
  const { getActiveMemorySearchManager } = await sdkModule("memory-host-search");
  const opened = await getActiveMemorySearchManager({ cfg, agentId, purpose });
  if (typeof opened.manager?.search !== "function") throw new Error(opened.error ?? "no search manager");
  // The SDK returns a proxy that binds methods to the manager, so `valueOf` yields the manager.
  return opened.manager.valueOf();
}

/** @param {string} name */
function share(name) {
  const step = manager[name]?.bind(manager);
  if (!step) return;
  manager[name] = async (/** @type {unknown[]} */ ...args) => {
    const key = JSON.stringify([name, ...args.filter((arg) => !(Object(arg).embed ?? Object(arg).embedBatch))]);
    try {
      if (!shared.has(key)) shared.set(key, await step(...args));
    } catch (error) {
      throw (failure ??= error);
    }
    return structuredClone(shared.get(key));
  };
}

/**
 * @param {string} query
 * @param {Json} arm `without` names a part of the ranking, and `options` are those of the search.
 * @returns {Promise<Json>}
 */
async function searchArm(query, { without, options }) {
  const hybrid = manager.settings?.query?.hybrid;
  const part = without && (without === "hybrid" ? hybrid : hybrid[without]);
  const started = performance.now();
  if (part) part.enabled = false;
  try {
    const results = await manager.search(query, options);
    if (failure) throw failure;
    const milliseconds = performance.now() - started;
    // OpenClaw answers a mismatched index with no results and no error.
    const identity = results.length === 0 ? manager.status?.().custom?.indexIdentity : undefined;
    if (identity && identity.status !== "valid") throw new Error(`index identity: ${identity.status}`);
    return { results, milliseconds };
  } finally {
    if (part) part.enabled = true;
  }
}

/**
 * The indexer locks the workspace twice for each file, which takes longer than the rest of its work,
 * unless the lock is held already. Only its code tells where that lock is.
 * @returns {Promise<(workspace: string, work: () => Promise<void>) => Promise<void>>}
 */
async function workspaceLock() {
  const folder = path.join(PACKAGE, "dist/extensions/memory-core");
  try {
    const code = readFileSync(path.join(folder, "manager-runtime.js"), "utf8");
    const [, name, file] = /(\w+) as withMemoryWorkspaceLock\b[^}]*\} from "(\.[^"]+)"/.exec(code) ?? [];
    return (await import(pathToFileURL(path.join(folder, file)).href))[name].bind(null);
  } catch {
    return (_, work) => work();
  }
}

await serve(
  {
    async index({ agentId, workspace }) {
      const indexer = await openManager(agentId, "cli");
      indexer.dirty = true;
      await (await workspaceLock())(workspace, () => indexer.sync({ reason: "cli" }));
      const { lastSyncError } = indexer.status();
      await indexer.close();
      if (lastSyncError) throw new Error(lastSyncError);
      return {};
    },
    async open({ agentId }) {
      manager = await openManager(agentId, "status");
      STEPS.forEach(share);
      return { hybrid: manager.settings?.query?.hybrid };
    },
    async search({ query, arms }) {
      shared.clear();
      const lists = [];
      for (const arm of arms) lists.push(await searchArm(query, arm));
      return { lists };
    },
  },
  { inCopy: true },
);
