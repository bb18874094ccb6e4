// An OpenClaw state folder of our own, for probes, data sets and trying changes.
import { mkdirSync, realpathSync } from "node:fs";
import path from "node:path";

import { merge, withAgent } from "./config.mjs";
import { userPath, withEnvironment } from "./environment.mjs";
import { copyIndexInto } from "./index-copy.mjs";
import { connectProvider, openManager, requireMatchingIndex, requireProvider } from "./manager.mjs";
import { MemoryIndex } from "./memory-index.mjs";
import { Mirror } from "./mirror.mjs";
import { providerFailure } from "./provider.mjs";
import { Searcher } from "./searcher.mjs";
import { modelOf, recorded } from "./settings.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {import("./manager.mjs").Manager} Manager */
/**
 * @typedef {object} Contents
 * @property {Config} config The user's, with any changes.
 * @property {Map<string, import("./mirror.mjs").NoteFile>} files
 * @property {Map<string, string>} plantedIds The id of each planted memory, by path.
 * @property {MemoryIndex | null} kept The user's index, if its vectors and conversations carry over.
 * @property {(text: string) => boolean} maySend Whether a text may go to the provider.
 * @property {Map<string, number[]>} queryVectors
 */

/** Search settings under which the mirror's files are all there is to index. */
const FILES_ONLY = {
  sources: ["memory"],
  rememberAcrossConversations: false,
  extraPaths: [],
  multimodal: { enabled: false },
  cache: { enabled: false },
  // A provider's batch queue can take longer than a fill may.
  remote: { batch: { enabled: false } },
};

/**
 * Every fill reuses one folder, because OpenClaw keeps databases and plugin registries open for
 * each state folder and workspace that it has seen. It then indexes only what differs, too.
 */
export class ScratchStore {
  #sdk;
  #agentId;
  #userStateDir = process.env.OPENCLAW_STATE_DIR;
  #realWorkspace;
  #stateDir;
  #mirror;
  /** The settings that the index was built for, and the model that `#vectors` came from. */
  #built = { settings: "", model: "" };
  /** @type {Map<string, number[]>} So that no text is embedded twice. */
  #vectors = new Map();
  /** @type {((text: string) => number[] | undefined) | undefined} */
  #storedVector;
  /** @type {Searcher | undefined} */
  #searcher;

  /**
   * From here on, OpenClaw sees the scratch folder as its state folder.
   * @param {import("./sdk.mjs").Sdk} sdk
   * @param {string} agentId
   * @param {string} realWorkspace
   * @param {string} workDir
   */
  constructor(sdk, agentId, realWorkspace, workDir) {
    this.#sdk = sdk;
    this.#agentId = agentId;
    this.#realWorkspace = realWorkspace;
    mkdirSync(path.join(workDir, "state"), { recursive: true, mode: 0o700 });
    this.#stateDir = realpathSync(path.join(workDir, "state"));
    this.#mirror = new Mirror(path.join(this.#stateDir, "mirror"), realWorkspace);
    process.env.OPENCLAW_STATE_DIR = this.#stateDir;
  }

  /**
   * @param {Contents} contents
   * @returns {Promise<Searcher>} It lasts until the next fill.
   */
  async fill(contents) {
    const { config, files, plantedIds, kept, queryVectors } = contents;
    const wanted = this.#sdk.resolveMemorySearchConfig(config, this.#agentId);
    const cfg = this.#moved(config, wanted);
    const ofTheIndex = Object.entries(recorded(wanted)).filter(([key]) => !key.startsWith("query."));
    const built = { settings: JSON.stringify(ofTheIndex), model: modelOf(wanted) };
    const isAnew = built.settings !== this.#built.settings;
    if (!this.#mirror.hold(files) && !isAnew && kept && this.#searcher) {
      this.#searcher.manager.settings.query = wanted.query;
      return this.#searcher;
    }
    await this.close();
    if (built.model !== this.#built.model || !kept) this.#vectors.clear();
    this.#built = { ...built, settings: "" };
    const file = await this.#index(cfg, contents, isAnew || !kept);
    if (kept) {
      const prepare = (/** @type {unknown} */ db) => this.#loadVectorExtension(db, wanted);
      await copyIndexInto(kept, file, { onlyConversations: true, prepare });
    }
    const manager = await this.#open(cfg, config, "status");
    if (kept) manager.settings.searchSources = wanted.searchSources;
    const index = new MemoryIndex(file, manager.settings.searchSources, plantedIds);
    this.#searcher = new Searcher(manager, index, { isScratch: true, queryVectors });
    requireMatchingIndex(manager);
    this.#built = built;
    return this.#searcher;
  }

  async close() {
    const searcher = this.#searcher;
    this.#searcher = undefined;
    await searcher?.close();
  }

  /**
   * @param {Config} config
   * @param {Config} settings
   * @returns {Config} With every path inside the scratch folder.
   */
  #moved(config, settings) {
    /** @type {(entry: string) => string} */
    const inMirror = (entry) => path.relative(this.#realWorkspace, userPath(entry, this.#realWorkspace));
    const extraPaths = settings.extraPaths.map((/** @type {any} */ entry) =>
      entry.path ? { ...entry, path: inMirror(entry.path) } : inMirror(entry) || ".",
    );
    // Global and per-agent extra paths add up, so the global list is emptied.
    const moved = withAgent(merge(config, { memory: { search: FILES_ONLY } }), this.#agentId, {
      agentDir: path.join(this.#stateDir, "agents", this.#agentId, "agent"),
      workspace: this.#mirror.workspace,
      memory: { search: { ...FILES_ONLY, extraPaths } },
    });
    const session = { ...config.session };
    delete session.store;
    return { ...moved, session };
  }

  /**
   * @param {Config} cfg
   * @param {Contents} contents
   * @param {boolean} force
   * @returns {Promise<string>} The index file.
   */
  async #index(cfg, contents, force) {
    const manager = await this.#open(cfg, contents.config, "cli");
    try {
      if (manager.workspaceDir !== this.#mirror.workspace) {
        throw new Error("indexing would read the user's notes");
      }
      if (manager.provider) this.#reuseVectors(manager.provider, contents);
      manager.dirty = true;
      await manager.sync({ reason: "cli", force }).catch((/** @type {Error} */ error) => {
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
   * Stands between the indexer and the provider, which gets only texts that are new and allowed.
   * @param {Config} provider
   * @param {Contents} contents
   */
  #reuseVectors(provider, { kept, maySend }) {
    const stored = kept && (this.#storedVector ??= kept.vectorsByText());
    const nothing = new Array(kept?.meta().vectorDims ?? 0).fill(0);
    const embed = provider.embedBatch.bind(provider);
    provider.embedBatch = async (/** @type {string[]} */ texts, /** @type {unknown} */ options) => {
      const known = texts.map((text) => stored?.(text) ?? this.#vectors.get(text));
      const fresh = texts.filter((text, at) => !known[at]?.length && maySend(text));
      const vectors = fresh.length > 0 ? await embed(fresh, options) : [];
      fresh.forEach((text, at) => this.#vectors.set(text, vectors[at]));
      return texts.map((text, at) => (known[at]?.length ? known[at] : (this.#vectors.get(text) ?? nothing)));
    };
  }

  /**
   * @param {Config} cfg
   * @param {Config} userConfig
   * @param {"status" | "cli"} purpose
   * @returns {Promise<Manager>}
   */
  async #open(cfg, userConfig, purpose) {
    const { databasePath } = this.#sdk.resolveMemorySearchConfig(cfg, this.#agentId).store;
    if (!databasePath.startsWith(this.#stateDir + path.sep)) {
      throw new Error("the index did not move to the scratch folder");
    }
    const manager = await openManager(this.#sdk, { cfg, agentId: this.#agentId, purpose });
    // Auth profiles and provider plugins lie in the user's state folder. The manager's index
    // is fixed by now, so it may look there while it connects, and no key needs copying.
    manager.cfg = userConfig;
    try {
      await withEnvironment({ OPENCLAW_STATE_DIR: this.#userStateDir }, () => connectProvider(manager));
    } catch (error) {
      await manager.close();
      throw error;
    }
    manager.cfg = cfg;
    return manager;
  }

  /**
   * @param {unknown} db
   * @param {Config} settings
   */
  async #loadVectorExtension(db, settings) {
    const { extensionPath } = settings.store.vector;
    const loaded = await this.#sdk.loadSqliteVecExtension({ db, extensionPath });
    if (!loaded.ok) throw new Error("sqlite-vec did not load", { cause: loaded.error });
  }
}
