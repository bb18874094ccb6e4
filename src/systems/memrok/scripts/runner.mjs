// Measures Memrok by calling the installed plugin's own selection on a private copy of its store.

import { copyFileSync } from "node:fs";
import path from "node:path";
import { RunnerError, serve } from "../../../runner/scripts/serve.mjs";
import { isNoise } from "./noise.mjs";
import { plant } from "./planting.mjs";
import { Plugin } from "./plugin.mjs";

/** @typedef {import("./plugin.mjs").Graph} Graph */
/** @typedef {import("../../../runner/scripts/serve.mjs").Memory} Memory */
/** @typedef {{pluginDir: string, snapshot: string | null, pluginConfig: object | null, workDir: string}} Options */

const PAGE_SIZE = 2000;

class MemrokTarget {
  #plugin;
  #snapshot;
  #settings;
  /** @type {Map<string, string | null>} The signal that each arm switches off. */
  #arms = new Map([["configured", null]]);
  /** @type {Graph | undefined} */
  #graph;
  /** @type {Map<string, string>} The id of each planted memory, by node key. */
  #plantedIds = new Map();
  /** @type {{key: string, expected?: "in" | "allowed"}[]} The nodes of a fixture, if the store holds one. */
  #fixture = [];
  /** @type {Map<string, string | undefined> | undefined} Each node's last write, by key. */
  #written;

  /**
   * @param {Plugin} plugin
   * @param {Options} options
   */
  constructor(plugin, { snapshot, workDir, pluginConfig }) {
    this.#plugin = plugin;
    this.#snapshot = snapshot;
    this.#settings = pluginConfig;
    // Even with no store, opening one shows that the plugin works and which signals it has.
    this.#graph = plugin.open(snapshot ?? path.join(workDir, "empty.db"));
    for (const [signal, weight] of Object.entries(this.#graph.injector.getWeights())) {
      if (weight > 0) this.#arms.set(`no-${signal}`, signal);
    }
    if (!snapshot) this.close();
  }

  hello() {
    const arms = [...this.#arms.keys()];
    const { version } = this.#plugin;
    return { system: "memrok", version, returns_set: true, arms, settings: this.#settings };
  }

  /** @param {import("../../../runner/scripts/serve.mjs").SearchRequest} request */
  async search({ arm, query }) {
    const signal = this.#arms.get(arm);
    if (signal === undefined) throw new Error("unknown arm");
    const { injector } = this.#openGraph();
    const weights = { ...injector.getWeights() };
    if (signal) injector.setWeight(signal, 0);
    try {
      const selected = injector.selectWorkingSet({ recentMessages: this.#asConversation(query) });
      return [...selected.items]
        .sort((left, right) => right.score - left.score)
        .map((item) => ({
          ...this.#memory(item),
          score: item.score,
          shown: onlyLine(injector.renderWorkingSet({ ...selected, items: [item] }).text),
          noise: this.#isNoise(item),
        }));
    } finally {
      if (signal) injector.setWeight(signal, weights[signal]);
    }
  }

  /** @param {import("../../../runner/scripts/serve.mjs").CorpusRequest} request */
  corpus({ cursor }) {
    const nodes = this.#openGraph().store.queryNodes({ active: true });
    const start = cursor ?? 0;
    const end = start + PAGE_SIZE;
    const memories = nodes.slice(start, end).map((node) => this.#memory(node));
    return { memories, next: end < nodes.length ? end : null };
  }

  /** @param {import("../../../runner/scripts/serve.mjs").FillRequest} request */
  async fill({ dir, keep, memories, options }) {
    // Closing also folds the snapshot's write-ahead log into the file that gets copied.
    this.close();
    const file = path.join(dir, "memrok.db");
    if (keep) {
      if (!this.#snapshot) throw new RunnerError("index-missing");
      copyFileSync(this.#snapshot, file);
    }
    const graph = options ? await this.#plugin.openWith(file, options) : this.#plugin.open(file);
    try {
      this.#plantedIds = plant(graph.store, memories);
    } catch (error) {
      graph.store.close();
      throw error;
    }
    this.#fixture = memories.flatMap(({ native }) => /** @type {{key: string} | undefined} */ (native) ?? []);
    this.#graph = graph;
  }

  close() {
    this.#graph?.store.close();
    this.#graph = undefined;
    this.#written = undefined;
  }

  /** @returns {Graph} */
  #openGraph() {
    if (!this.#graph) throw new RunnerError("index-missing");
    return this.#graph;
  }

  /**
   * @param {import("./noise.mjs").Evidence} node
   * @returns {boolean}
   */
  #isNoise(node) {
    const isUnlisted = this.#fixture.some(({ key, expected }) => key === node.key && !expected);
    const expectedKeys = this.#fixture.filter(({ expected }) => expected === "in").map(({ key }) => key);
    return isUnlisted && isNoise(node, expectedKeys);
  }

  /**
   * The plugin prefixes each message with its role. A fixture's query is the whole context already.
   * @param {string} query
   * @returns {string}
   */
  #asConversation(query) {
    return this.#fixture.length > 0 || !query ? query : `user: ${query}`;
  }

  /**
   * A node's value dates from its last write, and so does its recency.
   * @param {import("./plugin.mjs").GraphNode} node
   * @returns {Memory & {created?: string}}
   */
  #memory({ key, value }) {
    const nodes = () => this.#openGraph().store.queryNodes({ active: true });
    this.#written ??= new Map(nodes().map((node) => [node.key, node.updated_at]));
    return { id: this.#plantedIds.get(key) ?? key, text: value, created: this.#written.get(key) };
  }
}

/**
 * @param {string} header Rendered with a single node: a preamble, a layer's heading, and a list item.
 * @returns {string} What the agent reads of that node, whose value Memrok cuts if it is long.
 */
function onlyLine(header) {
  const line = /\n### [^\n]*\n- (.*)\n$/s.exec(header)?.[1];
  if (line === undefined) throw new RunnerError("unsupported-version");
  return line;
}

await serve(async (/** @type {Options} */ options) => {
  return new MemrokTarget(await Plugin.load(options), options);
});
