// Adds planted memories to a scratch store, through the store's own API.

import { randomUUID } from "node:crypto";

/** @typedef {import("../../../runner/scripts/serve.mjs").Planted} Planted */
/** @typedef {{key: string, layer: string, category: string, value: string, evidence?: string, hygiene?: object}} NewNode */

const DAY_MS = 86_400_000;
const SOURCE = "openclaw-bench";
const LABEL_SYMBOLS = "+=~@";

/**
 * @param {import("./plugin.mjs").Store} store
 * @param {Planted[]} memories
 * @returns {Map<string, string>} The id of each memory, by node key.
 */
export function plant(store, memories) {
  const ids = new Map();
  /** @type {Map<number, NewNode[]>} */
  const byAge = new Map();
  for (const [position, memory] of memories.entries()) {
    const node = /** @type {NewNode | undefined} */ (memory.native) ?? neutralNode(memory, position);
    const age = memory.age_days ?? 0;
    if (!byAge.has(age)) byAge.set(age, []);
    byAge.get(age)?.push(node);
    ids.set(node.key, memory.id);
  }
  for (const [age, nodes] of byAge) backdated(age * DAY_MS, () => addNodes(store, nodes));
  return ids;
}

/**
 * Words in a key or category are matched against the query, and Memrok picks at most two nodes
 * of a category or key family. So each node gets a label of its own that holds no word.
 * @param {Planted} memory
 * @param {number} position
 * @returns {NewNode}
 */
function neutralNode({ text }, position) {
  const digits = [...position.toString(LABEL_SYMBOLS.length)];
  const label = digits.map((digit) => LABEL_SYMBOLS[Number(digit)]).join("");
  return { key: `user.${label}`, layer: "user", category: label, value: text };
}

/**
 * @param {import("./plugin.mjs").Store} store
 * @param {NewNode[]} nodes
 */
function addNodes(store, nodes) {
  const mutations = nodes.map(({ key, layer, category, value, evidence }) => {
    return { operation: "add", key, layer, category, value, evidence };
  });
  store.applyPass({ pass_id: randomUUID(), source: SOURCE, mutations });
  for (const { key, hygiene } of nodes) {
    if (hygiene) store.upsertNodeHygiene({ ...hygiene, nodeKey: key, source: SOURCE });
  }
}

/**
 * The store stamps a node with the current time and offers no way to give another.
 * @param {number} ageMs
 * @param {() => void} work Synchronous, so that nothing else sees the clock.
 */
function backdated(ageMs, work) {
  const RealDate = Date;
  const then = Date.now() - ageMs;
  globalThis.Date = new Proxy(RealDate, {
    construct: (target, args) => Reflect.construct(target, args.length > 0 ? args : [then]),
    get: (target, name) => (name === "now" ? () => then : Reflect.get(target, name)),
  });
  try {
    work();
  } finally {
    globalThis.Date = RealDate;
  }
}
