// Measures OpenClaw through `openclaw memory search`, for versions that the SDK route does not fit.

import path from "node:path";
import { RunnerError } from "../../runner/scripts/serve.mjs";
import { armsFor } from "./arms.mjs";
import { notesOnDisk } from "./cli-notes.mjs";
import { CliSandbox } from "./cli-sandbox.mjs";
import { resolveCliSettings } from "./cli-settings.mjs";
import { merge, otherMemory, readConfig } from "./config.mjs";
import { stateDir } from "./environment.mjs";
import { Keys } from "./keys.mjs";
import { MemoryIndex } from "./memory-index.mjs";
import { embeddingHost, providerFailure } from "./provider.mjs";
import { recorded } from "./settings.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {import("./cli-settings.mjs").CliSettings} CliSettings */

const DEFAULT_QUERY = { maxResults: 6, minScore: 0.35, hybrid: { enabled: true } };

/**
 * @param {import("./install.mjs").Install} install
 * @param {import("./runner.mjs").Options} options
 * @param {boolean} isCommandOnly Whether each search must start the command.
 * @returns {Promise<import("../../runner/scripts/serve.mjs").Target>}
 */
export async function openCliRoute(install, { agent, workDir }, isCommandOnly) {
  const config = await readConfig(install, workDir);
  const settings = resolveCliSettings(config, agent, !install.declaresSchemas);
  const userIndex = new MemoryIndex(settings.indexFile, settings.sources);
  // The old settings with the new index are measured in process only.
  const agentDatabase = path.join(stateDir(), "agents", settings.agentId, "agent", "openclaw-agent.sqlite");
  if (settings.legacy && !userIndex.isBuilt() && new MemoryIndex(agentDatabase, []).isBuilt()) {
    throw new RunnerError("unsupported-version");
  }
  const sandbox = new CliSandbox(install.launcher, config, settings, workDir);
  const managerClass = settings.legacy && !isCommandOnly ? await install.managerOfCli() : undefined;
  const provider = expectedProvider(settings, userIndex);
  const query = merge(DEFAULT_QUERY, settings.search.query);
  const search = { ...settings.search, provider, query, sources: settings.sources };
  // The command takes no options, and only older versions have settings for the ranking.
  const arms = new Map([...armsFor(search)].filter(([, arm]) => !arm.options && (settings.legacy || !arm.query.hybrid)));
  /** @type {Promise<void> | undefined} */
  let prepared;

  // Runs before every search: the CLI would send a note edited meanwhile to the provider.
  async function requireFreshCopy() {
    if (!settings.enabled) throw new RunnerError("memory-disabled");
    // Ranking conversations needs their files' times, which the copy cannot keep.
    if (!settings.legacy && settings.sources.includes("sessions")) {
      throw new RunnerError("unsupported-version");
    }
    // The older versions are told not to index.
    if (!settings.legacy && compare().stale) throw new RunnerError("index-stale");
    await (prepared ??= prepare());
  }

  async function prepare() {
    await sandbox.copyIndex(userIndex);
    if (managerClass) await sandbox.load(managerClass, provider);
    await requireMatch(sandbox, settings);
  }

  function compare() {
    const notes = settings.sources.includes("memory") ? notesOnDisk(settings) : new Map();
    return (prepared ? sandbox.index : userIndex).compareWith(notes);
  }

  return {
    hello: () => ({
      system: "openclaw",
      version: install.version,
      store: userIndex.file,
      embedding_host: embeddingHost(config, search),
      arms: [...arms.keys()],
      default_k: query.maxResults,
      settings: recorded(search),
      agent: settings.agentId,
      workspace: settings.workspace,
      settings_key: new Keys(settings.legacy).forChanges(config, settings.agentId),
      can_reset: install.canResetIndex,
      needs_provider: settings.legacy,
      is_slow: !managerClass,
      ...otherMemory(config),
    }),

    extensions: {
      survey: async () => ({
        on_disk: Object.fromEntries(notesOnDisk(settings)),
        indexed: Object.fromEntries(userIndex.notes()),
      }),
    },

    async check() {
      await requireFreshCopy();
      const unembedded = provider === "none" ? 0 : userIndex.countBadVectors().unembedded;
      return { ...compare(), unembedded };
    },

    async search({ arm, query: text, k }) {
      const changes = arms.get(arm)?.query;
      if (!changes) throw new Error("unknown arm");
      await requireFreshCopy();
      if (!text.trim() || sandbox.index.isEmpty()) return { results: [] };
      const reply = await sandbox.search(text, k, { query: changes, provider });
      if (reply.status === "disabled") throw new RunnerError("memory-disabled");
      if (reply.stale) throw new RunnerError("index-mismatch", reply.warning);
      return { results: sandbox.index.expand(reply.results) };
    },

    corpus: ({ cursor }) => userIndex.page(cursor),
  };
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
  const status = await sandbox.status();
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
