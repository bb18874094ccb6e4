// Runs OpenClaw's own ranking, arm by arm, and turns the failures that it swallows into errors.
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

/** Enough for a check to come back to its misses. */
const MOST_QUERIES_KEPT = 400;
/** In a scratch store, one search in so many is OpenClaw's from end to end. */
const SPOT_CHECK_EVERY = 10;
const EVERY_CANDIDATE = 400;

export class Searcher {
  #manager;
  #isScratch;
  #queryVectors;
  /** @type {Map<string, Map<string, any>>} For each query, the steps that no arm affects. */
  #steps = new Map();
  /** @type {Map<string, string>} So that a snippet is held once, however many queries found it. */
  #snippets = new Map();
  #current = { query: "", isWhole: true, without: new Set(), legs: new Map() };
  /** @type {Diversity | null} Null once it has disagreed with OpenClaw. */
  #diversity = new Diversity();
  #isDiversityConfirmed = false;
  #configuredSearches = 0;
  /** @type {unknown} */
  #failure;
  /** The closest that any query has come to any chunk. */
  bestCosine = -1;

  /**
   * @param {Manager} manager Read-only and connected.
   * @param {import("./memory-index.mjs").MemoryIndex} index The index that it reads.
   * @param {{isScratch: boolean, queryVectors: Map<string, number[]>}} shared
   */
  constructor(manager, index, { isScratch, queryVectors }) {
    this.#manager = manager;
    this.index = index;
    this.#isScratch = isScratch;
    this.#queryVectors = queryVectors;
    // Even a read-only manager tries to index when it finds the index empty.
    manager.settings.sync = { ...manager.settings.sync, onSearch: false, onSessionStart: false };
    manager.sync = manager.syncAdmitted = async () => {
      throw (this.#failure = new Error("the search tried to reindex"));
    };
    this.#wrap("embedQueryWithRetry", (embed) => this.#embed(embed));
    this.#wrap("prepareKeywordSearch", (run, [, limit]) => this.#prepare(run, limit));
    this.#wrap("searchVector", (run, [, limit]) => this.#leg("vector", run, limit));
    this.#wrap("searchKeywordWithFallback", (run, [, limit]) => this.#leg("keyword", run, limit));
    this.#wrap("mergeHybridResults", (run, [request]) => this.#merge(run, request));
  }

  get manager() {
    return this.#manager;
  }

  /**
   * @param {import("../../runner/scripts/serve.mjs").SearchRequest} request
   * @returns {Promise<import("../../runner/scripts/serve.mjs").Results>}
   */
  async search({ arm: name, query, k, without = [] }) {
    const arm = armsFor(this.#manager.settings).get(name);
    if (!arm) throw new Error("unknown arm");
    if (this.index.isEmpty()) return { results: [] };
    // This is the search that counts and is timed, so it takes no short cut.
    const isFirst = name === "configured" && !this.#steps.has(query);
    const isWhole = isFirst && (!this.#isScratch || this.#configuredSearches++ % SPOT_CHECK_EVERY < 1);
    const hits = await this.#run(query, arm.query, { maxResults: k, ...arm.options }, isWhole, without);
    // A gateway may have rebuilt the index for another model since it was checked.
    if (hits.length === 0) requireMatchingIndex(this.#manager);
    return { results: this.index.expand(hits), untimed: !isWhole };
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
    /** @type {(hybrid: Config) => Promise<Hit[]>} */
    const ranking = (hybrid) =>
      this.#run(query, { minScore: 0, hybrid }, { maxResults: EVERY_CANDIDATE }, false, []);
    const off = { enabled: false };
    const whole = ids.map((id) => id.replace(/\.\d+$/, ""));
    const merged = place(await ranking({ temporalDecay: off, mmr: off }), whole);
    const chosen = merged ? [merged.id] : whole;
    const { legs } = this.#current;
    return {
      vector: place(legs.get("vector") ?? [], chosen),
      keyword: place(legs.get("keyword") ?? [], chosen),
      merged,
      decayed: place(await ranking({ mmr: off }), chosen),
      reordered: place(await ranking({}), chosen),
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
   * @param {boolean} isWhole
   * @param {string[]} without
   * @returns {Promise<Hit[]>}
   */
  async #run(query, changes, options, isWhole, without) {
    if (!this.#steps.has(query)) this.#steps.set(query, new Map());
    if (this.#steps.size > MOST_QUERIES_KEPT) this.#steps.delete(String(this.#steps.keys().next().value));
    this.#current = { query, isWhole, without: new Set(without), legs: new Map() };
    this.#failure = undefined;
    const { settings } = this.#manager;
    const configured = settings.query;
    settings.query = merge(configured, changes);
    let hits;
    try {
      hits = await this.#manager.search(query, options);
    } catch (error) {
      this.#failure ??= error;
    } finally {
      settings.query = configured;
    }
    if (this.#failure) throw this.#failure;
    requireProvider(this.#manager);
    return hits;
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
        this.#failure ??= error;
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
    const steps = this.#steps.get(this.#current.query);
    if (steps?.has(`keyword ${limit}`)) return steps.get("state");
    const prepared = await run();
    steps?.set("state", { indexState: prepared.indexState });
    return prepared;
  }

  /**
   * @param {string} name
   * @param {() => Promise<Hit[]>} run
   * @param {number} limit
   */
  async #leg(name, run, limit) {
    const { query, without, legs } = this.#current;
    const steps = this.#steps.get(query);
    /** @type {Hit[]} */
    const hits = steps?.get(`${name} ${limit}`) ?? (await run()).map((hit) => this.#shareSnippet(hit));
    steps?.set(`${name} ${limit}`, hits);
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
   */
  async #merge(run, request) {
    const { mmr } = request;
    // A query that names a file puts it first by rules of its own.
    const namesFile = request.keyword.some((/** @type {Config} */ hit) => hit.exactPathSpecificity > 0);
    if (!this.#diversity || !mmr?.enabled || namesFile) return run();
    const byScore = await run({ ...request, mmr: { ...mmr, enabled: false } });
    const quick = this.#diversity.order(byScore, mmr.lambda);
    if (quick && this.#isDiversityConfirmed && !this.#current.isWhole) return quick;
    const real = await run();
    if (quick && real.map(idOf).join() !== quick.map(idOf).join()) this.#diversity = null;
    else if (quick && real.length > 2) this.#isDiversityConfirmed = true;
    return real;
  }
}
