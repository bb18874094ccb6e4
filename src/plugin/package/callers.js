// Who made a search. Up to 2026.7.35 only the hook before a call is told, and not the middleware after it.

const KEPT_MS = 120_000;

/** @typedef {import("./scope.js").Caller & {key: string, time: number}} Call */

// OpenClaw may load this module several times in one process, and take the hook from one copy and the middleware from another.
const shared = /** @type {Record<symbol, Set<Call>>} */ (/** @type {unknown} */ (globalThis));
const calls = (shared[Symbol.for("openclaw-bench.calls")] ??= new Set());

/**
 * @param {string} key
 * @param {import("./scope.js").Caller} caller
 */
export function rememberCaller(key, { agentId, sessionKey }) {
  for (const call of calls) if (Date.now() - call.time > KEPT_MS) calls.delete(call);
  calls.add({ key, agentId, sessionKey, time: Date.now() });
}

/**
 * Some models give every call the same id, so a key that two conversations used lately names nobody.
 * @param {string} key
 * @returns {import("./scope.js").Caller}
 */
export function callerOf(key) {
  const [first, ...others] = [...calls].filter((call) => call.key === key);
  const isSure = first && others.every((call) => call.agentId === first.agentId && call.sessionKey === first.sessionKey);
  return isSure ? first : {};
}
