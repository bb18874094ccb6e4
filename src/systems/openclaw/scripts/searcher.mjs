// Runs OpenClaw's own ranking, arm by arm, and turns the failures that it swallows into errors.

import { merge } from "./config.mjs";
import { requireMatchingIndex, requireProvider } from "./manager.mjs";
import { providerFailure } from "./provider.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {import("./manager.mjs").Manager} Manager */

/**
 * @typedef {object} Arm
 * @property {(settings: Config) => boolean} applies Whether it changes anything under these settings.
 * @property {Config} [hybrid] Changes to the ranking settings.
 * @property {Config} [options] Options of the search call.
 */

/** @type {(settings: Config) => boolean} */
const isHybrid = ({ provider, query }) => provider !== "none" && query.hybrid.enabled;

/** @type {Map<string, Arm>} */
const ARMS = new Map(
  Object.entries(
    /** @type {Record<string, Arm>} */ ({
      configured: { applies: () => true },
      "no-decay": {
        applies: ({ query }) => query.hybrid.temporalDecay?.enabled,
        hybrid: { temporalDecay: { enabled: false } },
      },
      "no-mmr": {
        applies: (settings) => isHybrid(settings) && settings.query.hybrid.mmr?.enabled,
        hybrid: { mmr: { enabled: false } },
      },
      "no-threshold": { applies: ({ query }) => query.minScore > 0, options: { minScore: 0 } },
      "vector-only": { applies: isHybrid, hybrid: { enabled: false } },
      "keyword-only": { applies: isHybrid, options: { lexicalOnly: true } },
    }),
  ),
);

/**
 * @param {Config} settings
 * @returns {string[]}
 */
export function armsFor(settings) {
  return [...ARMS].filter(([, arm]) => arm.applies(settings)).map(([name]) => name);
}

export class Searcher {
  #manager;
  #query = "";
  /** @type {Map<string, unknown>} What the current query's earlier arms computed. */
  #shared = new Map();
  /** @type {unknown} */
  #failure;

  /**
   * @param {Manager} manager Read-only and connected.
   * @param {import("./memory-index.mjs").MemoryIndex} index The index that it reads.
   */
  constructor(manager, index) {
    this.#manager = manager;
    this.index = index;
    // Even a read-only manager tries to index when it finds the index empty.
    manager.syncAdmitted = async () => {
      throw (this.#failure = new Error("the search tried to reindex"));
    };
    this.#watch("embedQueryWithRetry", { share: true, explain: providerFailure });
    this.#watch("searchVector", { share: true });
    this.#watch("searchKeywordWithFallback", { share: false });
  }

  /**
   * @param {import("../../runner/scripts/serve.mjs").SearchRequest} request
   * @returns {Promise<import("../../runner/scripts/serve.mjs").Memory[]>}
   */
  async search({ arm: name, query, k }) {
    const { settings } = this.#manager;
    const arm = ARMS.get(name);
    if (!arm?.applies(settings)) throw new Error("unknown arm");
    if (this.index.isEmpty()) return [];
    // The configured arm is the one that gets timed, so it always does all the work.
    if (name === "configured" || query !== this.#query) this.#shared.clear();
    this.#query = query;
    this.#failure = undefined;

    const configured = settings.query;
    settings.query = merge(configured, { hybrid: arm.hybrid ?? {} });
    let hits;
    try {
      hits = await this.#manager.search(query, { maxResults: k, ...arm.options });
    } catch (error) {
      this.#failure ??= error;
    } finally {
      settings.query = configured;
    }
    if (this.#failure) throw this.#failure;
    requireProvider(this.#manager);
    // A gateway may have rebuilt the index for another model since it was checked.
    if (hits.length === 0) requireMatchingIndex(this.#manager);
    return this.index.expand(hits);
  }

  /** @returns {boolean} Known only if the manager was asked to inspect its sources. */
  hasUnindexedSessions() {
    return Boolean(this.#manager.sessionsDirty);
  }

  async close() {
    await this.#manager.close();
  }

  /**
   * Records the failure of one step of the search; OpenClaw would rank without that step.
   * @param {string} method
   * @param {{share: boolean, explain?: (error: unknown) => unknown}} how
   *   `share` is for steps that no arm's settings affect.
   */
  #watch(method, { share, explain = (error) => error }) {
    const original = this.#manager[method].bind(this.#manager);
    this.#manager[method] = async (/** @type {unknown[]} */ ...args) => {
      if (this.#shared.has(method)) return structuredClone(this.#shared.get(method));
      try {
        const result = await original(...args);
        if (share) this.#shared.set(method, structuredClone(result));
        return result;
      } catch (error) {
        this.#failure ??= explain(error);
        throw error;
      }
    };
  }
}
