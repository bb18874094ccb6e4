// Which agents a remedy is for, and which notes a search may draw on. Wherever that is in doubt, the answer is none.

// OpenClaw indexes USER.md from this release on.
const FIRST_WITH_USER_FILE = "2026.8.1";

/** @typedef {{agentId?: string, sessionKey?: string}} Caller */
/** @typedef {{workspace: string, extraPaths: unknown[], withoutUserFile: boolean}} Scope */
/** @typedef {boolean | string[]} Switch On for every agent, or for those listed. */

/** @param {Caller} caller */
function agentOf({ agentId, sessionKey = "" }) {
  return (agentId ?? /^agent:([^:]+):/.exec(sessionKey)?.[1])?.toLowerCase();
}

/**
 * @param {Switch | undefined} setting
 * @param {Caller} caller
 */
export function isOnFor(setting, caller) {
  return Array.isArray(setting) ? setting.some((id) => id.trim().toLowerCase() === agentOf(caller)) : setting === true;
}

/**
 * @param {import("./index.js").Runtime} runtime
 * @param {Caller} caller
 * @param {unknown} corpus What the model asked to search.
 * @returns {Scope | undefined}
 */
export function scopeOf(runtime, caller, corpus) {
  const config = runtime.config.current();
  const id = agentOf(caller);
  const isBuiltIn = (config.plugins?.slots?.memory ?? "memory-core") === "memory-core" && config.memory?.backend !== "qmd";
  const asksForNotes = corpus == null || corpus === "memory" || corpus === "all";
  if (!id || !isBuiltIn || !asksForNotes || /(^|:)active-memory:/.test(caller.sessionKey ?? "")) return undefined;

  // Up to 2026.7.35 the agents are a list, and the settings are called `memorySearch`.
  /** @type {[string, any][]} */
  const agents = config.agents?.entries
    ? Object.entries(config.agents.entries)
    : (config.agents?.list ?? []).map((/** @type {{id: string}} */ entry) => [entry.id, entry]);
  const agent = agents.find(([name]) => name.trim().toLowerCase() === id)?.[1];
  if (!agent && agents.length > 0) return undefined;
  const shared = config.memory?.search ?? config.agents?.defaults?.memorySearch;
  const own = agent?.memory?.search ?? agent?.memorySearch;
  const sources = own?.sources ?? shared?.sources ?? [];
  if ((own?.enabled ?? shared?.enabled) === false || (sources.length > 0 && !sources.includes("memory"))) return undefined;
  return {
    workspace: runtime.agent.resolveAgentWorkspaceDir(config, id),
    extraPaths: [...(shared?.extraPaths ?? []), ...(own?.extraPaths ?? [])],
    withoutUserFile: runtime.version.localeCompare(FIRST_WITH_USER_FILE, "en", { numeric: true }) < 0,
  };
}
