// Measures OpenClaw through `openclaw memory search`, for versions that the SDK route does not fit.

import { RunnerError } from "../../runner/scripts/serve.mjs";
import { notesOnDisk } from "./cli-notes.mjs";
import { CliSandbox } from "./cli-sandbox.mjs";
import { resolveCliSettings } from "./cli-settings.mjs";
import { readConfig } from "./config.mjs";
import { MemoryIndex } from "./memory-index.mjs";
import { providerFailure, remoteHost } from "./provider.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {import("./cli-settings.mjs").CliSettings} CliSettings */

/**
 * @param {import("./install.mjs").Install} install
 * @param {import("./runner.mjs").Options} options
 * @returns {Promise<import("../../runner/scripts/serve.mjs").Target>}
 */
export async function openCliRoute(install, { agent, workDir }) {
  const config = await readConfig(install, workDir);
  const settings = resolveCliSettings(config, agent, !install.hasAgentDatabase);
  const userIndex = new MemoryIndex(settings.indexFile, settings.sources);
  const sandbox = new CliSandbox(install.launcher, config, settings, workDir);
  const arms = armsFor(settings);
  const { model, remote } = settings.search;
  const provider = expectedProvider(settings, userIndex);
  /** @type {Promise<void> | undefined} */
  let prepared;

  // Runs before every search: the CLI would send a note edited meanwhile to the provider.
  async function requireFreshCopy() {
    if (!settings.enabled) throw new RunnerError("memory-disabled");
    // Ranking conversations needs their files' times, which the copy cannot keep.
    if (!settings.legacy && settings.sources.includes("sessions")) {
      throw new RunnerError("unsupported-version");
    }
    const notes = settings.sources.includes("memory") ? notesOnDisk(settings) : new Map();
    if ((prepared ? sandbox.index : userIndex).compareWith(notes).stale) {
      throw new RunnerError("index-stale");
    }
    await (prepared ??= sandbox.copyIndex(userIndex).then(() => requireMatch(sandbox, settings)));
  }

  return {
    hello: () => ({
      system: "openclaw",
      version: install.version,
      store: userIndex.file,
      remote_embeddings: remoteHost(config, { provider, model, remote }),
      arms: [...arms.keys()],
      agent: settings.agentId,
      route: "cli",
    }),

    async check() {
      await requireFreshCopy();
      const unembedded = provider === "none" ? 0 : userIndex.countUnembedded();
      return { stale: false, unindexed: 0, unembedded };
    },

    async search({ arm, query, k }) {
      const changes = arms.get(arm);
      if (!changes) throw new Error("unknown arm");
      await requireFreshCopy();
      if (!query.trim() || sandbox.index.isEmpty()) return [];
      // One argument, so that no query is taken for a flag. An argument cannot hold a NUL.
      const args = ["search", `--query=${query.replaceAll("\0", " ")}`, `--max-results=${k}`];
      const reply = await sandbox.json(args, { ...changes, provider });
      if (reply.status === "disabled") throw new RunnerError("memory-disabled");
      if (reply.stale) throw new RunnerError("index-mismatch", reply.warning);
      return sandbox.index.expand(reply.results);
    },

    corpus: ({ cursor }) => userIndex.page(cursor),
  };
}

/**
 * @param {CliSettings} settings
 * @returns {Map<string, Config>} Each arm's changes to the search settings.
 */
function armsFor({ legacy, search }) {
  const { hybrid = {}, minScore } = search.query ?? {};
  const hybridIsConfigurable = legacy && hybrid.enabled !== false;
  /** @type {Map<string, Config>} */
  const arms = new Map([["configured", {}]]);
  if (hybridIsConfigurable && hybrid.temporalDecay?.enabled) {
    arms.set("no-decay", { query: { hybrid: { temporalDecay: { enabled: false } } } });
  }
  if (hybridIsConfigurable && hybrid.mmr?.enabled) {
    arms.set("no-mmr", { query: { hybrid: { mmr: { enabled: false } } } });
  }
  if (minScore !== 0) arms.set("no-threshold", { query: { minScore: 0 } });
  if (hybridIsConfigurable) arms.set("vector-only", { query: { hybrid: { enabled: false } } });
  return arms;
}

/**
 * Searches name this provider, so that queries go where the user was told, or nowhere.
 * @param {CliSettings} settings
 * @param {MemoryIndex} index
 * @returns {string}
 */
function expectedProvider({ legacy, search }, index) {
  if (search.provider && search.provider !== "auto") return search.provider;
  if (!legacy) return "openai";
  // These versions take the first provider that has a key; the index shows which that was.
  try {
    const { provider } = index.meta();
    return provider === "none" ? "openai" : provider;
  } catch {
    return "openai";
  }
}

/**
 * A search would answer a mismatch with no results, or with a reindex. `status` does neither.
 * @param {CliSandbox} sandbox
 * @param {CliSettings} settings
 */
async function requireMatch(sandbox, { legacy, search }) {
  const [{ status }] = await sandbox.json(["status"]);
  if (status.provider === "none" && search.provider !== "none") {
    throw providerFailure(status.custom?.providerUnavailableReason);
  }
  if (!legacy) {
    const identity = status.custom?.indexIdentity;
    if (identity?.status !== "valid") throw new RunnerError("index-mismatch", identity?.reason);
    // The older versions are told not to index; this one has to see no reason to.
    if (status.dirty) throw new RunnerError("index-stale");
    return;
  }
  const meta = sandbox.index.meta();
  const sources = (/** @type {string[]} */ names = ["memory"]) => names.toSorted().join();
  const matches =
    meta.provider === status.provider &&
    meta.model === status.model &&
    sources(meta.sources) === sources(status.sources) &&
    meta.chunkTokens === (search.chunking?.tokens ?? meta.chunkTokens) &&
    meta.chunkOverlap === (search.chunking?.overlap ?? meta.chunkOverlap);
  if (!matches) throw new RunnerError("index-mismatch");
}
