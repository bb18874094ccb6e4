// Runs OpenClaw's own ranking, arm by arm, and turns the failures that it swallows into errors.
import { AsyncLocalStorage } from "node:async_hooks";

import { armsFor } from "./arms.mjs";
import { merge } from "./config.mjs";
import { Diversity } from "./diversity.mjs";
import { requireMatchingIndex, requireProvider } from "./manager.mjs";
import { idOf } from "./memory-index.mjs";
import { providerFailure } from "./provider.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {import("./manager.mjs").Manager} Manager */
/** @typedef {import("./memory-index.mjs").Hit} Hit */
/** @typedef {{rank: number, score: number}} Place */

/**
 * @typedef {object} Search One that is under way.
 * @property {string} query
 * @property {Config} settings Those under `query`.
 * @property {boolean} isWhole
 * @property {Set<string>} without
 * @property {Map<string, any>} steps Those that no arm affects.
 * @property {Map<string, Hit[]>} legs
 * @property {Map<string, Hit[]>} merges Shared by arms that are asked together.
 * @property {unknown} [failure]
 */

/** Enough for a check to come back to its misses. */
const MOST_QUERIES_KEPT = 400;
/** Of the queries that are asked together, one in so many is OpenClaw's from end to end. */
const SPOT_CHECK_EVERY = 10;
const EVERY_CANDIDATE = 400;
/** OpenClaw has one thread for keywords, one for vectors and one that ranks. */
const AT_ONCE = 3;

export class Searcher {
  #manager;
  #provider;
  #isEmpty;
  #queryVectors;
  /** @type {Map<string, Map<string, any>>} For each query, the steps that no arm affects. */
  #steps = new Map();
  /** @type {Map<string, string>} So that a snippet is held once, however many queries found it. */
  #snippets = new Map();
  /** @type {AsyncLocalStorage<Search>} Several run at once, through one manager. */
  #underWay = new AsyncLocalStorage();
  /** @type {Config} */
  #ranking;
  /** @type {Diversity | null} Null once it has disagreed with OpenClaw. */
  #diversity = new Diversity();
  #isDiversityConfirmed = false;
  #configuredSearches = 0;
  /** The closest that any query has come to any chunk. */
  bestCosine = -1;

  /**
   * @param {Manager} manager Read-only and connected.
   * @param {import("./memory-index.mjs").MemoryIndex} index The index that it reads.
   * @param {Map<string, number[]>} queryVectors Shared by the searchers that have one model.
   */
  constructor(manager, index, queryVectors) {
    this.#manager = manager;
    this.index = index;
    this.#provider = manager.settings.provider;
    this.#isEmpty = index.isEmpty();
    this.#queryVectors = queryVectors;
    // Even a read-only manager tries to index when it finds the index empty.
    manager.settings.sync = { ...manager.settings.sync, onSearch: false, onSessionStart: false };
    manager.sync = manager.syncAdmitted = async () => {
      throw (this.#current.failure = new Error("the search tried to reindex"));
    };
    this.#ranking = manager.settings.query;
    const get = () => this.#underWay.getStore()?.settings ?? this.#ranking;
    manager.settings = Object.defineProperty({ ...manager.settings }, "query", { get });
    this.#wrap("embedQueryWithRetry", (embed) => this.#embed(embed));
    this.#wrap("prepareKeywordSearch", (run, [, limit]) => this.#prepare(run, limit));
    this.#wrap("searchVector", (run, [, limit]) => this.#leg("vector", run, limit));
    this.#wrap("searchKeywordWithFallback", (run, [, limit]) => this.#leg("keyword", run, limit));
    this.#wrap("mergeHybridResults", (run, [request]) => this.#merge(run, request));
  }

  get manager() {
    return this.#manager;
  }

  get #current() {
    const search = this.#underWay.getStore();
    if (!search) throw new Error("no search is under way");
    return search;
  }

  /** @param {Config} settings Those under `query`, for every later search. */
  rankBy(settings) {
    this.#ranking = settings;
  }

  /**
   * @param {import("../../runner/scripts/serve.mjs").SearchRequest} request
   * @param {Search["merges"]} [merges] Given if it is asked together with others.
   * @returns {Promise<import("../../runner/scripts/serve.mjs").Results>}
   */
  async search({ arm: name, query, k, without = [] }, merges) {
    const arm = armsFor({ provider: this.#provider, query: this.#ranking }).get(name);
    if (!arm) throw new Error("unknown arm");
    if (this.#isEmpty) return { results: [] };
    // One that is asked alone is timed, so it takes no short cut.
    const isFirst = name === "configured" && !this.#steps.has(query);
    const isWhole = isFirst && (!merges || this.#configuredSearches++ % SPOT_CHECK_EVERY < 1);
    const how = { isWhole, without: new Set(without), merges: merges ?? new Map() };
    const { hits } = await this.#run(query, arm.query, { maxResults: k, ...arm.options }, how);
    // A gateway may have rebuilt the index for another model since it was checked.
    if (hits.length === 0) requireMatchingIndex(this.#manager);
    return { results: this.index.expand(hits), untimed: !isWhole };
  }

  /**
   * @param {import("../../runner/scripts/serve.mjs").SearchRequest[][]} queries The arms of each.
   * @returns {Promise<import("../../runner/scripts/serve.mjs").Results[][]>}
   */
  async searchAll(queries) {
    /** @type {import("../../runner/scripts/serve.mjs").Results[][]} */
    const found = queries.map(() => []);
    const waiting = queries.entries();
    const work = async () => {
      for (const [at, arms] of waiting) {
        const merges = new Map();
        for (const request of arms) found[at].push(await this.search(request, merges));
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    return found;
  }

  /**
   * Follows the best placed of some chunks through the ranking.
   * @param {{query: string, ids: string[]}} request
   * @returns {Promise<Record<string, Place | undefined>>}
   */
  async trace({ query, ids }) {
    /** @type {(hits: Hit[], wanted: string[]) => (Place & {id: string}) | undefined} */
    const place = (hits, wanted) => {
      const at = hits.findIndex((hit) => wanted.includes(idOf(hit)));
      return at < 0 ? undefined : { rank: at + 1, score: hits[at].score, id: idOf(hits[at]) };
    };
    /** @type {(hybrid: Config) => Promise<{hits: Hit[], legs: Search["legs"]}>} */
    const ranking = (hybrid) =>
      this.#run(query, { minScore: 0, hybrid }, { maxResults: EVERY_CANDIDATE });
    const off = { enabled: false };
    const whole = ids.map((id) => id.replace(/\.\d+$/, ""));
    const { hits, legs } = await ranking({ temporalDecay: off, mmr: off });
    const merged = place(hits, whole);
    const chosen = merged ? [merged.id] : whole;
    return {
      vector: place(legs.get("vector") ?? [], chosen),
      keyword: place(legs.get("keyword") ?? [], chosen),
      merged,
      decayed: place((await ranking({ mmr: off })).hits, chosen),
      reordered: place((await ranking({})).hits, chosen),
    };
  }

  /** @returns {boolean} Known only if the manager was asked to inspect its sources. */
  hasUnindexedSessions() {
    return Boolean(this.#manager.sessionsDirty);
  }

  async close() {
    this.index.close();
    await this.#manager.close();
  }

  /**
   * @param {string} query
   * @param {Config} changes To the settings under `query`.
   * @param {Config} options
   * @param {Partial<Search>} [how]
   * @returns {Promise<{hits: Hit[], legs: Search["legs"]}>}
   */
  async #run(query, changes, options, how = {}) {
    const steps = this.#steps.get(query) ?? new Map();
    this.#steps.set(query, steps);
    if (this.#steps.size > MOST_QUERIES_KEPT) this.#steps.delete(String(this.#steps.keys().next().value));
    const settings = merge(this.#ranking, changes);
    /** @type {Search} */
    const search = { query, settings, steps, isWhole: false, without: new Set(), legs: new Map(), merges: new Map(), ...how };
    const hits = await this.#underWay
      .run(search, () => this.#manager.search(query, options))
      .catch((/** @type {unknown} */ error) => (search.failure ??= error));
    if (search.failure) throw search.failure;
    requireProvider(this.#manager);
    return { hits, legs: search.legs };
  }

  /**
   * Stands around one step of the search, and records its failure; OpenClaw would rank without it.
   * @param {string} method
   * @param {(run: (...others: any[]) => Promise<any>, args: any[]) => Promise<unknown>} around
   */
  #wrap(method, around) {
    const original = this.#manager[method]?.bind(this.#manager);
    if (!original) return;
    this.#manager[method] = async (/** @type {unknown[]} */ ...args) => {
      try {
        return await around((...others) => original(...(others.length > 0 ? others : args)), args);
      } catch (error) {
        this.#current.failure ??= error;
        throw error;
      }
    };
  }

  /** @param {() => Promise<number[]>} embed */
  async #embed(embed) {
    const { query, isWhole } = this.#current;
    /** @type {number[]} */
    const vector =
      (!isWhole && this.#queryVectors.get(query)) ||
      (await embed().catch((error) => Promise.reject(providerFailure(error))));
    this.#queryVectors.set(query, vector);
    return vector;
  }

  /**
   * The first part of the keyword leg, which also reads the state of the index.
   * @param {() => Promise<Config>} run
   * @param {number} limit
   */
  async #prepare(run, limit) {
    const { steps } = this.#current;
    if (steps.has(`keyword ${limit}`)) return steps.get("state");
    const prepared = await run();
    steps.set("state", { indexState: prepared.indexState });
    return prepared;
  }

  /**
   * @param {string} name
   * @param {() => Promise<Hit[]>} run
   * @param {number} limit
   */
  async #leg(name, run, limit) {
    const { steps, without, legs } = this.#current;
    /** @type {Hit[]} */
    const hits = steps.get(`${name} ${limit}`) ?? (await run()).map((hit) => this.#shareSnippet(hit));
    steps.set(`${name} ${limit}`, hits);
    legs.set(name, hits);
    if (name === "vector") this.bestCosine = Math.max(this.bestCosine, hits[0]?.score ?? 0);
    return hits.filter((hit) => !without.has(hit.path)).map((hit) => ({ ...hit }));
  }

  /** @param {Hit} hit */
  #shareSnippet(hit) {
    const snippet = this.#snippets.get(hit.snippet) ?? hit.snippet;
    this.#snippets.set(snippet, snippet);
    return { ...hit, snippet };
  }

  /**
   * @param {(request?: Config) => Promise<Hit[]>} run
   * @param {Config} request
   * @returns {Promise<Hit[]>}
   */
  async #merge(run, request) {
    const { merges } = this.#current;
    const key = JSON.stringify({ ...request, vector: undefined, keyword: undefined });
    const merged = merges.get(key) ?? (await this.#reordered(run, request));
    merges.set(key, merged);
    return merged;
  }

  /**
   * @param {(request?: Config) => Promise<Hit[]>} run
   * @param {Config} request
   * @returns {Promise<Hit[]>}
   */
  async #reordered(run, request) {
    const { mmr } = request;
    // A query that names a file puts it first by rules of its own.
    const namesFile = request.keyword.some((/** @type {Config} */ hit) => hit.exactPathSpecificity > 0);
    if (!this.#diversity || !mmr?.enabled || namesFile) return run(request);
    const byScore = await this.#merge(run, { ...request, mmr: { ...mmr, enabled: false } });
    const quick = this.#diversity?.order(byScore, mmr.lambda);
    if (quick && this.#isDiversityConfirmed && !this.#current.isWhole) return quick;
    const real = await run(request);
    if (quick && real.map(idOf).join() !== quick.map(idOf).join()) this.#diversity = null;
    else if (quick && real.length > 2) this.#isDiversityConfirmed = true;
    return real;
  }
}
