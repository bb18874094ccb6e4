// Measures OpenClaw's Mem0 plugin by searching as its `memory_search` tool does, outside OpenClaw.

import { copyFileSync, existsSync, readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { RunnerError, serve } from "../../../runner/scripts/serve.mjs";

/** @typedef {import("../../../runner/scripts/serve.mjs").Memory & {created?: string}} Memory */
/** @typedef {Record<string, any>} Json */
/**
 * @typedef {object} Options
 * @property {string} pluginDir
 * @property {string} settings A file that holds the plugin's settings.
 * @property {string | null} snapshot A copy of the SQLite store.
 * @property {number | null} width
 * @property {string | null} user
 * @property {string | null} agent
 */

const PAGE_SIZE = 2000;
const CLOUD_PAGE_SIZE = 100;
// Mem0 lists only a few memories unless it is asked for more.
const EVERY_MEMORY = 5_000_000;
// Mem0 wants a chat model, which neither searching nor planting calls.
const UNUSED_LLM = { provider: "openai", config: { apiKey: "unused" } };
const ENTRY_STAND_IN = "data:text/javascript,export const definePluginEntry = (entry) => entry";

class Mem0 {
  #plugin;
  #options;
  #settings;
  #user;
  /** @type {any} */
  #provider;
  /** @type {Json[]} */
  #listed = [];
  /** @type {Map<string, string>} The id of each planted memory, by Mem0's own. */
  #planted = new Map();

  /**
   * @param {any} plugin
   * @param {Options} options
   */
  constructor(plugin, options) {
    this.#plugin = plugin;
    this.#options = options;
    this.#settings = plugin.mem0ConfigSchema.parse(readJson(options.settings));
    if (this.#settings.needsSetup) throw new RunnerError("credentials");
    const session = options.agent ? `agent:${options.agent}:main` : undefined;
    this.#user = plugin.effectiveUserId(options.user ?? this.#settings.userId, session);
    // Planting in the cloud would write to the user's own account.
    if (this.#settings.mode === "open-source") this.fill = this.#fill;
  }

  async start() {
    if (!this.fill) {
      this.#provider = this.#plugin.createProvider(this.#settings, {});
      this.#listed = await this.#listCloud();
    } else if (this.#options.snapshot) {
      this.#open(this.#options.snapshot, this.#options.width);
      await this.#list();
    }
    return this;
  }

  hello() {
    const { mode, topK, oss } = this.#settings;
    return {
      system: "mem0",
      version: `plugin-${readJson(path.join(this.#options.pluginDir, "package.json")).version}`,
      arms: ["configured", "no-threshold"],
      default_k: topK,
      settings: {
        mode,
        topK,
        searchThreshold: this.#threshold(),
        "oss.embedder.provider": oss.embedder?.provider,
        "oss.embedder.config.model": oss.embedder?.config?.model,
      },
      user: this.#user,
    };
  }

  /** @param {import("../../../runner/scripts/serve.mjs").SearchRequest} request */
  async search({ arm, query, k }) {
    if (!query.trim()) return [];
    const threshold = arm === "no-threshold" ? 0 : this.#threshold();
    const options = { user_id: this.#user, top_k: k, threshold };
    /** @type {Json[]} */
    const found = await this.#provider.search(query, options).catch(classify);
    return found.map((item) => this.#describe(item));
  }

  /** @param {import("../../../runner/scripts/serve.mjs").CorpusRequest} request */
  corpus({ cursor }) {
    const start = cursor ?? 0;
    const end = start + PAGE_SIZE;
    const memories = this.#listed.slice(start, end).map((item) => this.#describe(item));
    return { memories, next: end < this.#listed.length ? end : null };
  }

  /** @param {import("../../../runner/scripts/serve.mjs").FillRequest} request */
  async #fill({ dir, keep, memories }) {
    const { snapshot, width } = this.#options;
    const file = path.join(dir, "store.db");
    for (const ending of keep && snapshot ? [".db", "_entities.db"] : []) {
      const source = String(snapshot).replace(/\.db$/, ending);
      if (existsSync(source)) copyFileSync(source, file.replace(/\.db$/, ending));
    }
    this.#open(file, keep ? width : null);
    for (const { id, text } of memories.filter((memory) => memory.text.trim())) {
      const options = { user_id: this.#user, infer: false };
      const adding = this.#provider.add([{ role: "user", content: text }], options);
      for (const added of (await adding.catch(classify)).results) this.#planted.set(added.id, id);
    }
    await this.#list();
  }

  /**
   * @param {string} dbPath Never the user's own file.
   * @param {number | null} width If null, Mem0 embeds a text to learn the width.
   */
  #open(dbPath, width) {
    const vectorStore = { provider: "memory", config: { dbPath, dimension: width ?? undefined } };
    const oss = { ...this.#settings.oss, vectorStore, llm: UNUSED_LLM, disableHistory: true };
    this.#provider = this.#plugin.createProvider({ ...this.#settings, oss }, {});
    this.#planted.clear();
  }

  async #list() {
    const options = { user_id: this.#user, page_size: EVERY_MEMORY };
    this.#listed = await this.#provider.getAll(options).catch(classify);
  }

  /** The plugin's own list stops after the first page. */
  async #listCloud() {
    await this.#provider.ensureClient();
    const options = { filters: { user_id: this.#user }, pageSize: CLOUD_PAGE_SIZE };
    /** @type {Map<string, Json>} */
    const items = new Map();
    for (let page = 1; ; page += 1) {
      const reply = await this.#provider.client.getAll({ ...options, page }).catch(classify);
      const before = items.size;
      for (const item of reply.results ?? reply) items.set(item.id, item);
      if (!reply.next) return [...items.values()];
      if (items.size === before) throw new Error("the list never ends");
    }
  }

  /** @returns {number} */
  #threshold() {
    return this.#settings.skills?.recall?.threshold ?? this.#settings.searchThreshold;
  }

  /**
   * @param {Json} item
   * @returns {Memory}
   */
  #describe(item) {
    const created = item.updated_at ?? item.updatedAt ?? item.created_at ?? item.createdAt;
    const id = this.#planted.get(item.id) ?? item.id;
    return { id, text: item.memory ?? "", score: item.score, created };
  }
}

/**
 * @param {string} file
 * @returns {Json}
 */
function readJson(file) {
  return JSON.parse(readFileSync(file, "utf8"));
}

/**
 * @param {unknown} error
 * @returns {never}
 */
function classify(error) {
  const { code: system = "", status = "" } = /** @type {Json} */ (error);
  const said = `${system} ${status} ${error}`;
  const known = Object.entries({
    "library-missing": /MODULE_NOT_FOUND|DLOPEN|bindings file|NODE_MODULE_VERSION/,
    "index-mismatch": /dimension mismatch/i,
    credentials: /\b40[13]\b|Authentication|api.?key/i,
    "provider-unreachable": /Connection error|fetch failed|ECONNREFUSED|timed out/i,
  }).find(([, pattern]) => pattern.test(said));
  throw known ? new RunnerError(known[0], error) : error;
}

await serve(async (/** @type {Options} */ options) => {
  // The plugin takes one wrapper from OpenClaw, for a registration that is never run here.
  registerHooks({
    resolve: (name, context, next) =>
      next(name === "openclaw/plugin-sdk/plugin-entry" ? ENTRY_STAND_IN : name, context),
  });
  const entry = pathToFileURL(path.join(options.pluginDir, "dist", "index.js")).href;
  const plugin = await import(entry).catch(classify);
  if (!plugin.createProvider || !plugin.mem0ConfigSchema || !plugin.effectiveUserId) {
    throw new RunnerError("unsupported-version");
  }
  return new Mem0(plugin, options).start();
});
