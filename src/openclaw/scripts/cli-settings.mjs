// Works out an agent's memory settings without the SDK, for both generations of openclaw.json.

import path from "node:path";
import { chooseAgent, merge, usesBuiltInMemory } from "./config.mjs";
import { stateDir, userPath } from "./environment.mjs";

/** @typedef {import("./config.mjs").Config} Config */

/**
 * @typedef {object} CliSettings
 * @property {boolean} legacy The index is a file of its own, and the ranking is configurable.
 * @property {string} agentId
 * @property {boolean} enabled
 * @property {string} workspace
 * @property {string} agentDir
 * @property {string} indexFile
 * @property {string[]} sources The sources that search covers.
 * @property {Config} search The global search settings with the agent's laid over them.
 */

/**
 * @param {Config} config
 * @param {string | null} requestedAgent
 * @param {boolean} legacy
 * @returns {CliSettings}
 */
export function resolveCliSettings(config, requestedAgent, legacy) {
  const { id: agentId, entry, isDefault } = chooseAgent(config, requestedAgent);
  const shared = legacy ? config.agents?.defaults?.memorySearch : config.memory?.search;
  const own = legacy ? entry.memorySearch : entry.memory?.search;
  const extraPaths = [...(shared?.extraPaths ?? []), ...(own?.extraPaths ?? [])];
  const search = merge(merge(shared, own), { extraPaths });

  const sessionsAllowed = search.experimental?.sessionMemory || (!legacy && search.rememberAcrossConversations !== false);
  /** @type {string[]} */
  const sources = (search.sources ?? []).filter(
    (/** @type {string} */ source) => source === "memory" || sessionsAllowed,
  );
  const usualAgentDir = path.join(stateDir(), "agents", agentId, "agent");
  const legacyIndex = search.store?.path ?? path.join(stateDir(), "memory", `${agentId}.sqlite`);
  return {
    legacy,
    agentId,
    enabled: search.enabled !== false && usesBuiltInMemory(config),
    workspace: userPath(entry.workspace ?? defaultWorkspace(config, agentId, isDefault, legacy)),
    agentDir: userPath(entry.agentDir ?? usualAgentDir),
    indexFile: legacy
      ? userPath(legacyIndex.replaceAll("{agentId}", agentId))
      : path.join(usualAgentDir, "openclaw-agent.sqlite"),
    sources: sources.length > 0 ? sources : ["memory"],
    search,
  };
}

/**
 * @param {Config} config
 * @param {string} agentId
 * @param {boolean} isDefault
 * @param {boolean} legacy
 * @returns {string}
 */
function defaultWorkspace(config, agentId, isDefault, legacy) {
  const shared = config.agents?.defaults?.workspace;
  if (!isDefault) {
    return shared && !legacy ? path.join(shared, agentId) : path.join(stateDir(), `workspace-${agentId}`);
  }
  if (shared) return shared;
  if (!legacy) return process.env.OPENCLAW_WORKSPACE_DIR?.trim() || path.join(stateDir(), "workspace");
  // These versions keep every profile's workspace under ~/.openclaw, wherever the state is.
  const profile = process.env.OPENCLAW_PROFILE?.trim();
  const suffix = profile && profile.toLowerCase() !== "default" ? `-${profile}` : "";
  return `~/.openclaw/workspace${suffix}`;
}
