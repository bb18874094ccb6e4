// Measures OpenClaw in this process, through a read-only memory manager.

import { existsSync } from "node:fs";
import { RunnerError } from "../../runner/scripts/serve.mjs";
import { chooseAgent, readConfig, usesBuiltInMemory, withAgent } from "./config.mjs";
import { connectProvider, openManager, requireMatchingIndex } from "./manager.mjs";
import { MemoryIndex } from "./memory-index.mjs";
import { remoteHost } from "./provider.mjs";
import { ScratchStore } from "./scratch-store.mjs";
import { loadSdk } from "./sdk.mjs";
import { armsFor, Searcher } from "./searcher.mjs";
import { resolveSecrets } from "./secrets.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {import("./sdk.mjs").Sdk} Sdk */

/**
 * @param {import("./install.mjs").Install} install
 * @param {import("./runner.mjs").Options} options
 * @returns {Promise<import("../../runner/scripts/serve.mjs").Target | null>} Null if this version has no such route.
 */
export async function openSdkRoute(install, { agent, workDir }) {
  const sdk = install.hasAgentDatabase ? await loadSdk(install) : null;
  if (!sdk) return null;
  const userConfig = await readConfig(install, workDir);
  sdk.setRuntimeConfigSnapshot(userConfig);
  const { id: agentId, entry } = chooseAgent(userConfig, agent);
  const searchEnabled = entry.memory?.search?.enabled ?? userConfig.memory?.search?.enabled ?? true;
  // A fallback provider would be another ranking, at a host that the user was not told about.
  const search = { enabled: true, fallback: "none" };
  const config = withAgent(userConfig, agentId, { memory: { search } });

  let settings;
  try {
    settings = sdk.resolveMemorySearchConfig(config, agentId);
  } catch (error) {
    throw new RunnerError("bad-config", error);
  }
  if (!settings.store?.databasePath || !settings.searchSources || !settings.query?.hybrid) return null;

  const enabled = searchEnabled && usesBuiltInMemory(config);
  const agentSetup = { sdk, config, agentId, settings, enabled, workDir };
  if (enabled && (await managerHasChanged(agentSetup))) return null;
  return new SdkRoute(install.version, agentSetup);
}

/**
 * @typedef {object} AgentSetup
 * @property {Sdk} sdk
 * @property {Config} config
 * @property {string} agentId
 * @property {Config} settings The agent's search settings, as OpenClaw resolved them.
 * @property {boolean} enabled
 * @property {string} workDir
 */

/**
 * @param {AgentSetup} setup
 * @returns {Promise<boolean>}
 */
async function managerHasChanged({ sdk, config, agentId, settings }) {
  if (!existsSync(settings.store.databasePath)) return false;
  try {
    await (await openManager(sdk, { cfg: config, agentId, purpose: "status" })).close();
    return false;
  } catch (error) {
    // Any other failure recurs in the request that it concerns.
    return error instanceof RunnerError && error.code === "unsupported-version";
  }
}

class SdkRoute {
  #version;
  #setup;
  #userIndex;
  #workspace;
  /** @type {Config | undefined} */
  #configWithSecrets;
  /** @type {ScratchStore | undefined} */
  #scratch;
  /** @type {Searcher | undefined} */
  #searcher;

  /**
   * @param {string} version
   * @param {AgentSetup} setup
   */
  constructor(version, setup) {
    const { sdk, config, agentId, settings } = setup;
    this.#version = version;
    this.#setup = setup;
    this.#userIndex = new MemoryIndex(settings.store.databasePath, settings.searchSources);
    this.#workspace = sdk.resolveAgentWorkspaceDir(config, agentId);
  }

  hello() {
    const { config, agentId, settings } = this.#setup;
    const { provider, model, remote } = settings;
    return {
      system: "openclaw",
      version: this.#version,
      store: this.#userIndex.file,
      remote_embeddings: remoteHost(config, { provider, model, remote }),
      arms: armsFor(settings),
      agent: agentId,
      workspace: this.#workspace,
      route: "sdk",
    };
  }

  async check() {
    const { settings } = this.#setup;
    const searcher = await this.#currentSearcher();
    const unembedded = settings.provider === "none" ? 0 : searcher.index.countUnembedded();
    if (this.#scratch) return { stale: false, unindexed: 0, unembedded };
    const { stale, unindexed } = settings.searchSources.includes("memory")
      ? this.#userIndex.compareWith(await this.#notesOnDisk())
      : { stale: false, unindexed: 0 };
    const sessionsStale = settings.searchSources.includes("sessions") && searcher.hasUnindexedSessions();
    return { stale: stale || sessionsStale, unindexed, unembedded };
  }

  /** @param {import("../../runner/scripts/serve.mjs").SearchRequest} request */
  async search(request) {
    return (await this.#currentSearcher()).search(request);
  }

  /** @param {import("../../runner/scripts/serve.mjs").CorpusRequest} request */
  corpus({ cursor }) {
    if (this.#scratch && !this.#searcher) throw new Error("the last fill failed");
    return (this.#searcher?.index ?? this.#userIndex).page(cursor);
  }

  /** @param {import("../../runner/scripts/serve.mjs").FillRequest} request */
  async fill({ keep, memories }) {
    const { sdk, agentId, workDir } = this.#setup;
    // Learn of a missing or mismatched index before anything is sent to the provider.
    if (keep && !this.#scratch) await this.#currentSearcher();
    const config = await this.#usableConfig();
    await this.close();
    this.#scratch ??= new ScratchStore(sdk, config, agentId, workDir);
    this.#searcher = await this.#scratch.fill(memories, keep ? this.#userIndex : null);
  }

  async close() {
    const searcher = this.#searcher;
    this.#searcher = undefined;
    await searcher?.close();
  }

  /** @returns {Promise<Config>} */
  async #usableConfig() {
    const { sdk, config, agentId, enabled } = this.#setup;
    if (!enabled) throw new RunnerError("memory-disabled");
    return (this.#configWithSecrets ??= await resolveSecrets(sdk, config, agentId));
  }

  /** @returns {Promise<Searcher>} */
  async #currentSearcher() {
    if (this.#searcher) return this.#searcher;
    if (this.#scratch) throw new Error("the last fill failed");
    const { sdk, agentId, settings } = this.#setup;
    const cfg = await this.#usableConfig();
    // Throws if the index was never built.
    this.#userIndex.meta();
    const inspectSources = settings.searchSources.includes("sessions");
    const manager = await openManager(sdk, { cfg, agentId, purpose: "status", inspectSources });
    try {
      await connectProvider(manager);
      requireMatchingIndex(manager);
    } catch (error) {
      await manager.close();
      throw error;
    }
    return (this.#searcher = new Searcher(manager, this.#userIndex));
  }

  /** @returns {Promise<Map<string, string>>} The hash of each note, by path. */
  async #notesOnDisk() {
    const { sdk, settings } = this.#setup;
    const hashes = new Map();
    for (const file of await sdk.listMemoryFiles(this.#workspace, settings.extraPaths, settings.multimodal)) {
      const note = await sdk.buildFileEntry(file, this.#workspace, settings.multimodal);
      if (note) hashes.set(note.path, note.hash);
    }
    return hashes;
  }
}
