// An OpenClaw state folder of our own, for probes, data sets and trying changes.
import path from "node:path";

import { Aside } from "./aside.mjs";
import { userPath } from "./environment.mjs";
import { CONVERSATIONS, notesAt } from "./index-copy.mjs";
import { requireMatchingIndex, requireProvider } from "./manager.mjs";
import { MemoryIndex } from "./memory-index.mjs";
import { Mirror } from "./mirror.mjs";
import { providerFailure } from "./provider.mjs";
import { Searcher } from "./searcher.mjs";
import { modelOf, recorded, withSettings } from "./settings.mjs";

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
 * @property {import("../../runner/scripts/serve.mjs").Report} report Is told how many files are indexed.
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
  #install;
  #sdk;
  #agentId;
  #realWorkspace;
  #aside;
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
   * @param {import("./sdk-route.mjs").AgentSetup} setup
   */
  constructor({ install, sdk, agentId, workspace: realWorkspace, workDir }) {
    this.#install = install;
    this.#sdk = sdk;
    this.#agentId = agentId;
    this.#realWorkspace = realWorkspace;
    this.#aside = new Aside(sdk, agentId, path.join(workDir, "state"));
    this.#mirror = new Mirror(path.join(this.#aside.folder, "mirror"), realWorkspace);
    this.#aside.enter();
  }

  /**
   * @param {Contents} contents
   * @returns {Promise<Searcher>} It lasts until the next fill.
   */
  async fill(contents) {
    const { config, files, plantedIds, kept, queryVectors } = contents;
    const wanted = this.#sdk.resolveMemorySearchConfig(config, this.#agentId);
    const cfg = this.#moved(config, wanted);
    const ofTheIndex = Object.entries(recorded(wanted)).filter(
      ([key]) => !key.startsWith("query.") || key === "query.hybrid.enabled",
    );
    const built = { settings: JSON.stringify(ofTheIndex), model: modelOf(wanted) };
    const isAnew = built.settings !== this.#built.settings;
    const changed = isAnew || !kept ? undefined : this.#mirror.hold(files);
    if (changed && changed.written.length + changed.gone.length === 0 && this.#searcher) {
      this.#searcher.rankBy(wanted.query);
      return this.#searcher;
    }
    await this.close();
    if (built.model !== this.#built.model || !kept) this.#vectors.clear();
    this.#built = { ...built, settings: "" };
    const file = await this.#index(cfg, contents, changed?.written.length);
    if (kept) await this.#aside.copy(kept, this.#sdk.resolveMemorySearchConfig(cfg, this.#agentId), CONVERSATIONS);
    const manager = await this.#open(cfg, config, "status");
    const sources = kept ? wanted.searchSources : FILES_ONLY.sources;
    searchIn(manager, sources);
    const index = new MemoryIndex(file, sources, plantedIds);
    this.#searcher = new Searcher(manager, index, queryVectors);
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
    const emptied = withSettings(config, { [this.#sdk.keys.shared]: FILES_ONLY });
    return this.#aside.moved(emptied, this.#mirror.workspace, { ...FILES_ONLY, extraPaths });
  }

  /**
   * @param {Config} cfg
   * @param {Contents} contents
   * @param {number | undefined} written How many files have changed. Undefined builds the index anew.
   * @returns {Promise<string>} The index file.
   */
  async #index(cfg, contents, written) {
    const manager = await this.#open(cfg, contents.config, "cli");
    try {
      if (manager.workspaceDir !== this.#mirror.workspace) {
        throw new Error("indexing would read the user's notes");
      }
      if (manager.provider) this.#reuseVectors(manager.provider, contents);
      const copied = written === undefined ? await this.#startFromKept(manager, contents) : 0;
      this.#mirror.hold(contents.files);
      reportIndexing(manager, written ?? contents.files.size - copied, contents.report);
      await this.#sync(manager, written === undefined && copied === 0);
      return manager.status().dbPath;
    } finally {
      await manager.close();
    }
  }

  /**
   * Has OpenClaw build an index of one note, and copies the rows of the others into it.
   * @param {Manager} manager
   * @param {Contents} contents
   * @returns {Promise<number>} How many notes the index now holds.
   */
  async #startFromKept(manager, { kept, files }) {
    const { tokens, overlap } = manager.settings.chunking;
    const meta = kept?.meta();
    if (!kept || meta?.chunkTokens !== tokens || meta?.chunkOverlap !== overlap) return 0;
    const [first, ...others] = [...kept.notes().keys()].filter((name) => files.get(name)?.text.trim());
    if (others.length === 0) return 0;
    this.#mirror.hold(new Map([...files].filter(([name]) => name === first)));
    await this.#sync(manager, true);
    await this.#aside.copy(kept, manager.settings, notesAt(others));
    return others.length + 1;
  }

  /**
   * @param {Manager} manager
   * @param {boolean} force
   */
  async #sync(manager, force) {
    manager.dirty = true;
    await this.#install
      .withWorkspaceLocked(this.#mirror.workspace, () => manager.sync({ reason: "cli", force }))
      .catch((/** @type {Error} */ error) => {
        throw /embed|fetch/i.test(error.message) ? providerFailure(error) : error;
      });
    requireProvider(manager);
    const { lastSyncError } = manager.status();
    if (lastSyncError) throw providerFailure(lastSyncError);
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
    return this.#aside.connect(await this.#aside.open(cfg, purpose), userConfig);
  }
}

/**
 * Searches these sources, although the index was built for notes alone.
 * @param {Manager} manager
 * @param {string[]} sources
 */
function searchIn(manager, sources) {
  if (manager.settings.searchSources) {
    manager.settings.searchSources = sources;
  } else {
    const filter = manager.buildSourceFilter.bind(manager);
    manager.buildSourceFilter = (/** @type {string} */ alias) => filter(alias, sources);
  }
}

/**
 * OpenClaw's own count includes the files that it skips, and so says nothing of the time left.
 * @param {Manager} manager
 * @param {number} total
 * @param {Contents["report"]} report
 */
function reportIndexing(manager, total, report) {
  const indexFile = manager.indexFile?.bind(manager);
  if (!indexFile) return;
  let done = 0;
  manager.indexFile = async (/** @type {unknown[]} */ ...args) => {
    await indexFile(...args);
    done += 1;
    report(done, Math.max(done, total));
  };
}
