// An OpenClaw state folder of our own, for probes and data sets.

import { mkdirSync, realpathSync } from "node:fs";
import path from "node:path";
import { merge, withAgent } from "./config.mjs";
import { withEnvironment } from "./environment.mjs";
import { copyIndexInto } from "./index-copy.mjs";
import { connectProvider, openManager, requireMatchingIndex, requireProvider } from "./manager.mjs";
import { MemoryIndex } from "./memory-index.mjs";
import { plantNotes } from "./planted-notes.mjs";
import { providerFailure } from "./provider.mjs";
import { Searcher } from "./searcher.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {import("./manager.mjs").Manager} Manager */

/** Search settings under which the planted notes are all there is to index. */
const PLANTED_ONLY = {
  sources: ["memory"],
  rememberAcrossConversations: false,
  extraPaths: [],
  multimodal: { enabled: false },
  cache: { enabled: false },
  // A provider's batch queue can take longer than a fill may.
  remote: { batch: { enabled: false } },
};

/**
 * Every fill reuses one folder, because OpenClaw keeps databases and plugin registries
 * open for each state folder and workspace that it has seen.
 */
export class ScratchStore {
  #sdk;
  #agentId;
  #userConfig;
  #userStateDir = process.env.OPENCLAW_STATE_DIR;
  #stateDir;
  #workspace;
  #plantedConfig;
  #keptConfig;

  /**
   * From here on, OpenClaw sees the scratch folder as its state folder.
   * @param {import("./sdk.mjs").Sdk} sdk
   * @param {Config} config
   * @param {string} agentId
   * @param {string} workDir
   */
  constructor(sdk, config, agentId, workDir) {
    this.#sdk = sdk;
    this.#agentId = agentId;
    this.#userConfig = config;
    mkdirSync(path.join(workDir, "state"), { recursive: true, mode: 0o700 });
    this.#stateDir = realpathSync(path.join(workDir, "state"));
    this.#workspace = path.join(this.#stateDir, "workspace");

    const agentDir = path.join(this.#stateDir, "agents", agentId, "agent");
    const moved = { ...withAgent(config, agentId, { agentDir }), session: { ...config.session } };
    delete moved.session.store;
    // Global and per-agent extra paths add up, so both lists have to be emptied.
    const memory = { search: PLANTED_ONLY };
    const planted = { workspace: this.#workspace, memory };
    this.#plantedConfig = withAgent(merge(moved, { memory }), agentId, planted);
    // Only ever opened read-only. It needs the real workspace: extra paths decay by file time.
    const workspace = sdk.resolveAgentWorkspaceDir(config, agentId);
    this.#keptConfig = withAgent(moved, agentId, { workspace });
    process.env.OPENCLAW_STATE_DIR = this.#stateDir;
  }

  /**
   * @param {import("../../runner/scripts/serve.mjs").Planted[]} memories
   * @param {MemoryIndex | null} kept The user's index, if the store is to hold its chunks too.
   * @returns {Promise<Searcher>} It must be closed before the next fill.
   */
  async fill(memories, kept) {
    const plantedIds = plantNotes(this.#workspace, memories);
    const file = await this.#indexPlantedNotes();
    if (kept) await copyIndexInto(kept, file, (db) => this.#loadVectorExtension(db));

    const manager = await this.#open(kept ? this.#keptConfig : this.#plantedConfig, "status");
    const index = new MemoryIndex(file, manager.settings.searchSources, plantedIds);
    const searcher = new Searcher(manager, index);
    try {
      requireMatchingIndex(manager);
    } catch (error) {
      await searcher.close();
      throw error;
    }
    return searcher;
  }

  /** @returns {Promise<string>} The index file. */
  async #indexPlantedNotes() {
    const manager = await this.#open(this.#plantedConfig, "cli");
    try {
      if (manager.workspaceDir !== this.#workspace || manager.settings.extraPaths.length > 0) {
        throw new Error("indexing would read the user's notes");
      }
      await manager.sync({ reason: "cli", force: true }).catch((/** @type {Error} */ error) => {
        throw /embed|fetch/i.test(error.message) ? providerFailure(error) : error;
      });
      requireProvider(manager);
      const { dbPath, lastSyncError } = manager.status();
      if (lastSyncError) throw providerFailure(lastSyncError);
      return dbPath;
    } finally {
      await manager.close();
    }
  }

  /**
   * @param {Config} cfg
   * @param {"status" | "cli"} purpose
   * @returns {Promise<Manager>}
   */
  async #open(cfg, purpose) {
    const { databasePath } = this.#sdk.resolveMemorySearchConfig(cfg, this.#agentId).store;
    if (!databasePath.startsWith(this.#stateDir + path.sep)) {
      throw new Error("the index did not move to the scratch folder");
    }
    const manager = await openManager(this.#sdk, { cfg, agentId: this.#agentId, purpose });
    // Auth profiles and provider plugins lie in the user's state folder. The manager's index
    // is fixed by now, so it may look there while it connects, and no key needs copying.
    manager.cfg = this.#userConfig;
    try {
      await withEnvironment({ OPENCLAW_STATE_DIR: this.#userStateDir }, () => connectProvider(manager));
    } catch (error) {
      await manager.close();
      throw error;
    }
    manager.cfg = cfg;
    return manager;
  }

  /** @param {import("node:sqlite").DatabaseSync} db */
  async #loadVectorExtension(db) {
    const { vector } = this.#sdk.resolveMemorySearchConfig(this.#plantedConfig, this.#agentId).store;
    const loaded = await this.#sdk.loadSqliteVecExtension({ db, extensionPath: vector.extensionPath });
    if (!loaded.ok) throw new Error("sqlite-vec did not load", { cause: loaded.error });
  }
}
