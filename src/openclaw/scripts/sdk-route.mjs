// Measures OpenClaw in this process, on the live index where it can be opened read-only, else on a copy.

import { existsSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { RunnerError } from "../../runner/scripts/serve.mjs";
import { armsFor } from "./arms.mjs";
import { Aside } from "./aside.mjs";
import { chooseAgent, otherMemory, readConfig, readWrittenConfig, usesBuiltInMemory } from "./config.mjs";
import { connectProvider, openManager, requireMatchingIndex } from "./manager.mjs";
import { MemoryIndex } from "./memory-index.mjs";
import { plantedNotes } from "./planted-notes.mjs";
import { openPluginRoute } from "./plugin-route.mjs";
import { embeddingHost, providerFailure } from "./provider.mjs";
import { ScratchStore } from "./scratch-store.mjs";
import { loadSdk } from "./sdk.mjs";
import { Searcher } from "./searcher.mjs";
import { resolveSecrets } from "./secrets.mjs";
import { formerState, keysOf, modelOf, objectionTo, recorded, withSettings } from "./settings.mjs";
import { findMisfits } from "./vectors.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {import("./sdk.mjs").Sdk} Sdk */
/** @typedef {import("../../runner/scripts/serve.mjs").SearchRequest} SearchRequest */

/**
 * @param {import("./install.mjs").Install} install
 * @param {import("./runner.mjs").Options} options
 * @returns {Promise<import("../../runner/scripts/serve.mjs").Target | null>} Null if this version has no such route.
 */
export async function openSdkRoute(install, { agent, workDir }) {
  const sdk = await loadSdk(install);
  if (!sdk) return null;
  const userConfig = await readConfig(install, workDir);
  sdk.setRuntimeConfigSnapshot(userConfig);
  const agentId = chooseAgent(userConfig, agent).id;
  const searchEnabled = sdk.keys.written(userConfig, agentId, "enabled") ?? true;
  // A fallback provider would be another ranking, at a host that the user was not told about.
  const config = sdk.keys.withAgent(userConfig, agentId, { enabled: true, fallback: "none" });

  let settings;
  try {
    settings = sdk.resolveMemorySearchConfig(config, agentId);
  } catch (error) {
    throw new RunnerError("bad-config", error);
  }
  if (!settings.store?.databasePath || !settings.query?.hybrid) return null;

  const enabled = searchEnabled && usesBuiltInMemory(config);
  const workspace = sdk.resolveAgentWorkspaceDir(config, agentId);
  const aside = new Aside(sdk, agentId, path.join(workDir, "copy"));
  const setup = { install, sdk, config, userConfig, agentId, settings, enabled, workDir, workspace, aside };
  const plugin = otherMemory(userConfig).memory_plugin;
  if (plugin) return openPluginRoute(setup, plugin);
  if (enabled && (await managerHasChanged(setup))) return null;
  if (!enabled || !(await fallsBackOnKeywords(setup))) return new SdkRoute(setup);

  // Set where `try` would set it, so that a variant can still name a provider.
  const keywords = withSettings(config, { [`${sdk.keys.forChanges(userConfig, agentId)}.provider`]: "none" });
  settings = sdk.resolveMemorySearchConfig(keywords, agentId);
  return new SdkRoute({ ...setup, config: keywords, settings, lacksProvider: true });
}

/**
 * @typedef {object} AgentSetup
 * @property {import("./install.mjs").Install} install
 * @property {Sdk} sdk
 * @property {Config} config What is measured: the user's, with no fallback provider.
 * @property {Config} userConfig
 * @property {string} agentId
 * @property {Config} settings The agent's search settings, as OpenClaw resolved them.
 * @property {boolean} enabled
 * @property {string} workDir
 * @property {string} workspace
 * @property {Aside} aside For a manager that must not open the user's index.
 * @property {boolean} [lacksProvider] None is named or found, so OpenClaw searches by keywords.
 */

/**
 * @param {AgentSetup} setup
 * @returns {Promise<boolean>}
 */
async function managerHasChanged({ install, sdk, config, agentId, settings, workspace, aside }) {
  if (!existsSync(settings.store.databasePath)) return false;
  try {
    const manager = install.opensIndexReadOnly
      ? await openManager(sdk, { cfg: config, agentId, purpose: "status" })
      : await aside.open(aside.moved(config, workspace), "status");
    await manager.close();
    return false;
  } catch (error) {
    // Any other failure recurs in the request that it concerns.
    return error instanceof RunnerError && error.code === "unsupported-version";
  }
}

/**
 * A default install: no provider is named, the usual one has no key, and no vector was ever stored.
 * @param {AgentSetup} setup
 * @returns {Promise<boolean>}
 */
async function fallsBackOnKeywords({ sdk, config, agentId, settings, workspace, aside }) {
  if ((sdk.keys.written(config, agentId, "provider")?.trim() || "auto") !== "auto") return false;
  const index = new MemoryIndex(settings.store.databasePath, settings.searchSources);
  /** @type {import("./manager.mjs").Manager | undefined} */
  let manager;
  try {
    if (index.isBuilt() && index.meta().provider !== "none") return false;
    const usable = await resolveSecrets(sdk, config, agentId);
    manager = await aside.open(aside.moved(usable, workspace), "cli");
    await (await aside.connect(manager, usable)).close();
    return false;
  } catch (error) {
    // Some releases have no such fallback: their search fails, and so must ours.
    const carriesOn = manager?.providerInitialized || manager?.markEmbeddingBootstrapFailure;
    return Boolean(carriesOn) && error instanceof RunnerError && error.code === "credentials";
  } finally {
    index.close();
  }
}

/**
 * @typedef {object} Variant
 * @property {Config} [settings] Values by their keys.
 * @property {Record<string, string | null>} [files] Laid over the workspace; null takes one away.
 * @property {boolean} [with_unindexed] Whether notes that the index lacks are indexed too.
 */

class SdkRoute {
  #setup;
  #userIndex;
  #workspace;
  /** @type {ScratchStore | undefined} */
  #scratch;
  /** @type {Searcher | undefined} That of the user's index. */
  #own;
  /** @type {Searcher | null | undefined} That of the last fill, or null if it failed. */
  #filled;
  /** @type {Map<string, number[]>} Of the user's own model. */
  #queryVectors = new Map();

  /** @param {AgentSetup} setup */
  constructor(setup) {
    const { settings, workspace } = setup;
    this.#setup = setup;
    this.#userIndex = new MemoryIndex(settings.store.databasePath, settings.searchSources);
    this.#workspace = workspace;
  }

  hello() {
    const { install, sdk, config, userConfig, agentId, lacksProvider } = this.#setup;
    return {
      system: "openclaw",
      version: install.version,
      store: this.#userIndex.file,
      agent: agentId,
      workspace: this.#workspace,
      settings_key: sdk.keys.forChanges(userConfig, agentId),
      lacks_provider: lacksProvider,
      can_reset: install.canResetIndex,
      ...otherMemory(userConfig),
      ...this.#describe(config),
    };
  }

  async check() {
    const { install, settings } = this.#setup;
    const searcher = await this.#currentSearcher();
    const { unembedded } = this.#badVectors(searcher);
    if (this.#filled) return { stale: false, unindexed: 0, unembedded };

    const { stale, unindexed } = settings.searchSources.includes("memory")
      ? this.#userIndex.compareWith(await this.#notesOnDisk(settings))
      : { stale: false, unindexed: 0 };
    // A copy has no conversations to compare with.
    const sessionsStale =
      install.opensIndexReadOnly && settings.searchSources.includes("sessions") && searcher.hasUnindexedSessions();
    return { stale: stale || sessionsStale, unindexed, unembedded };
  }

  /** @param {SearchRequest} request */
  async search(request) {
    const found = await (await this.#currentSearcher()).search(request);
    return this.#setup.install.forksForEachSearch ? { ...found, untimed: true } : found;
  }

  /** @param {import("../../runner/scripts/serve.mjs").CorpusRequest} request */
  corpus({ cursor }) {
    if (this.#filled === null) throw new Error("the last fill failed");
    return ((this.#filled ?? this.#own)?.index ?? this.#userIndex).page(cursor);
  }

  /**
   * @param {import("../../runner/scripts/serve.mjs").FillRequest & Variant} request
   * @param {import("../../runner/scripts/serve.mjs").Report} report
   */
  async fill(request, report) {
    const { keep, memories, settings: changes = {}, files: overlay = {}, with_unindexed: withUnindexed } = request;
    const { sdk, agentId } = this.#setup;
    // Learn of a missing or mismatched index before anything is sent to the provider.
    if (keep && this.#filled === undefined) await this.#currentSearcher();
    this.#filled = null;
    const config = await this.#usableConfig(changes);
    const settings = sdk.resolveMemorySearchConfig(config, agentId);
    if (this.#own && (await this.#changesOnlyRanking(request))) {
      this.#own.rankBy(settings.query);
      this.#filled = this.#own;
      return this.#describe(config);
    }
    const isSameModel = modelOf(settings) === modelOf(this.#setup.settings);

    const files = keep ? await this.#readNotes(settings, Boolean(withUnindexed)) : new Map();
    const planted = plantedNotes(memories, sdk.keys.areOld);
    for (const { path: name, text } of planted) files.set(name, { text });
    for (const [name, text] of Object.entries(overlay)) {
      if (text === null) files.delete(name);
      else files.set(name, { text });
    }
    this.#scratch ??= new ScratchStore(this.#setup);
    this.#filled = await this.#scratch.fill({
      config,
      files,
      plantedIds: new Map(planted.map((note) => [note.path, note.id])),
      kept: keep && isSameModel ? this.#userIndex : null,
      maySend: (text) => !keep || withUnindexed || planted.some((note) => note.text.includes(text.trim())),
      queryVectors: keep && isSameModel ? this.#queryVectors : new Map(),
      report,
    });
    this.#avoidForks(this.#filled.manager);
    return this.#describe(config);
  }

  /** What only OpenClaw's adapter asks. */
  extensions = {
    /** The arms of each query, in turn, and several queries at once. */
    searches: async (/** @type {{queries: SearchRequest[][]}} */ { queries }) => ({
      queries: await (await this.#currentSearcher()).searchAll(queries),
    }),
    /** Which notes OpenClaw would index under these settings, and which it has. */
    survey: async (/** @type {Variant} */ { settings: changes = {} }) => {
      const { install, sdk, config, agentId, settings: current, workDir } = this.#setup;
      const objection = await objectionTo(install, changes, workDir);
      if (objection) return { objection };
      const changed = withSettings(config, changes);
      const settings = sdk.resolveMemorySearchConfig(changed, agentId);
      if (!settings) return { objection: "it switches memory search off" };
      return {
        on_disk: Object.fromEntries(await this.#notesOnDisk(settings)),
        indexed: Object.fromEntries(this.#userIndex.notes()),
        keeps_vectors:
          modelOf(settings) === modelOf(current) && isDeepStrictEqual(settings.chunking, current.chunking),
        ...this.#describe(changed),
      };
    },
    /** What it takes to put these keys back as they are now, and which keys are set at all. */
    former: async (/** @type {{keys: string[]}} */ { keys }) => {
      const written = await readWrittenConfig(this.#setup.install);
      return { former: keys.map((key) => formerState(written, key)), keys: keysOf(written) };
    },
    /** Fails unless the provider answers. Reindexing without it would drop the vectors. */
    ping: async () => {
      const manager = await this.#openUserIndex();
      try {
        await manager.provider?.embedBatch(["ping"], { inputType: "document" });
      } catch (error) {
        throw error instanceof RunnerError ? error : providerFailure(error);
      } finally {
        await manager.close();
      }
      return {};
    },
    trace: async (/** @type {{query: string, ids: string[]}} */ request) =>
      (await this.#currentSearcher()).trace(request),
    vectors: async (/** @type {{suspects?: {id: string, query?: string}[]}} */ { suspects }) => {
      const searcher = await this.#currentSearcher();
      if (suspects) return { ids: await findMisfits(searcher, this.#queryVectors, suspects) };
      return { misfits: this.#badVectors(searcher).misfits, best_cosine: searcher.bestCosine };
    },
  };

  async close() {
    await this.#scratch?.close();
    await this.#own?.close();
    this.#userIndex.close();
  }

  /**
   * Such a variant needs no index of its own, and shares the legs of today's searches.
   * @param {import("../../runner/scripts/serve.mjs").FillRequest & Variant} request
   * @returns {Promise<boolean>}
   */
  async #changesOnlyRanking({ keep, memories, settings: changes = {}, files = {} }) {
    const { sdk, config, agentId, settings } = this.#setup;
    if (!keep || memories.length + Object.keys(files).length > 0) return false;
    const wanted = sdk.resolveMemorySearchConfig(withSettings(config, changes), agentId);
    // Where the index lies follows the state folder, which a scratch store has moved.
    const ofTheIndex = (/** @type {Config} */ { query, store, ...rest }) => [
      query.hybrid.enabled,
      { ...store, databasePath: "" },
      rest,
    ];
    return (
      isDeepStrictEqual(ofTheIndex(wanted), ofTheIndex(settings)) &&
      !this.#userIndex.compareWith(await this.#notesOnDisk(settings)).stale
    );
  }

  /** @param {Config} config */
  #describe(config) {
    const { install, sdk, agentId } = this.#setup;
    const settings = sdk.resolveMemorySearchConfig(config, agentId);
    return {
      arms: [...armsFor(settings).keys()].filter(
        (arm) => arm !== "keyword-only" || install.searchesByKeywordsOnRequest,
      ),
      default_k: settings.query.maxResults,
      settings: recorded(settings),
      embedding_host: embeddingHost(config, settings),
      prompt_characters: config.agents?.defaults?.bootstrapMaxChars,
    };
  }

  /**
   * Some releases start a process, which takes seconds, for each search of the vector table.
   * Without that table, they compute the same cosines from the chunks.
   * @param {import("./manager.mjs").Manager} manager
   */
  #avoidForks(manager) {
    if (this.#setup.install.forksForEachSearch) manager.ensureVectorReady = async () => false;
  }

  /** @param {Searcher} searcher */
  #badVectors({ manager, index }) {
    if (!manager.provider) return { unembedded: 0, misfits: 0 };
    return index.countBadVectors(this.#queryVectors.values().next().value?.length);
  }

  /**
   * @param {Config} [changes]
   * @returns {Promise<Config>}
   */
  async #usableConfig(changes = {}) {
    const { sdk, config, agentId, enabled } = this.#setup;
    if (!enabled) throw new RunnerError("memory-disabled");
    return resolveSecrets(sdk, withSettings(config, changes), agentId);
  }

  /** @returns {Promise<Searcher>} */
  async #currentSearcher() {
    if (this.#filled === null) throw new Error("the last fill failed");
    const searcher = this.#filled ?? this.#own;
    if (searcher) return searcher;

    const manager = await this.#openUserIndex();
    try {
      requireMatchingIndex(manager);
    } catch (error) {
      await manager.close();
      throw error;
    }
    this.#avoidForks(manager);
    const { databasePath } = manager.settings.store;
    const index = new MemoryIndex(databasePath, this.#setup.settings.searchSources);
    return (this.#own = new Searcher(manager, index, this.#queryVectors));
  }

  /** @returns {Promise<import("./manager.mjs").Manager>} Connected. */
  async #openUserIndex() {
    const { install, sdk, agentId, settings, aside } = this.#setup;
    const cfg = await this.#usableConfig();
    if (!install.opensIndexReadOnly) return aside.openCopy(cfg, this.#workspace, this.#userIndex);
    if (!this.#userIndex.isBuilt()) throw new RunnerError("index-missing");
    const inspectSources = settings.searchSources.includes("sessions");
    const manager = await openManager(sdk, { cfg, agentId, purpose: "status", inspectSources });
    try {
      await connectProvider(manager);
    } catch (error) {
      await manager.close();
      throw error;
    }
    return manager;
  }

  /**
   * @param {Config} settings
   * @returns {Promise<Map<string, string>>} The hash of each note, by path.
   */
  async #notesOnDisk({ extraPaths, multimodal }) {
    const { sdk } = this.#setup;
    const hashes = new Map();
    for (const file of await sdk.listMemoryFiles(this.#workspace, extraPaths, multimodal)) {
      const note = await sdk.buildFileEntry(file, this.#workspace, multimodal);
      if (note) hashes.set(note.path, note.hash);
    }
    return hashes;
  }

  /**
   * @param {Config} settings
   * @param {boolean} withUnindexed
   * @returns {Promise<Map<string, import("./mirror.mjs").NoteFile>>}
   */
  async #readNotes(settings, withUnindexed) {
    const indexed = this.#userIndex.notes();
    const notes = new Map();
    for (const [name, hash] of await this.#notesOnDisk(settings)) {
      if (!name.endsWith(".md") || !(withUnindexed || indexed.get(name) === hash)) continue;
      const file = path.resolve(this.#workspace, name);
      notes.set(name, { text: readFileSync(file, "utf8"), modified: statSync(file).mtime });
    }
    return notes;
  }
}
