// Where openclaw.json keeps an agent's search settings. They moved, and not when the index did.
import { merge } from "./config.mjs";
import { valueAt, withSettings } from "./settings.mjs";

/** @typedef {import("./config.mjs").Config} Config */

export class Keys {
  #section;

  /** @param {boolean} areOld Agents are in a list, and the ranking has settings. */
  constructor(areOld) {
    this.areOld = areOld;
    this.#section = areOld ? "memorySearch" : "memory.search";
    /** The key of the settings for all agents. */
    this.shared = areOld ? "agents.defaults.memorySearch" : "memory.search";
  }

  /**
   * @param {Config} config
   * @param {string} agentId
   * @returns {string} Where a change reaches this agent, and no other.
   */
  forChanges(config, agentId) {
    const own = `${this.#entry(config, agentId)}.${this.#section}`;
    return valueAt(config, own) || this.#agents(config).length > 1 ? own : this.shared;
  }

  /**
   * @param {Config} config
   * @param {string} agentId
   * @param {string} key Below the search settings.
   * @returns {any} As it is written for this agent, with no default.
   */
  written(config, agentId, key) {
    const own = `${this.#entry(config, agentId)}.${this.#section}`;
    return valueAt(config, `${own}.${key}`) ?? valueAt(config, `${this.shared}.${key}`);
  }

  /**
   * @param {Config} config
   * @param {string} agentId
   * @param {Config} search Merged into the agent's own settings, which outrank the shared ones.
   * @param {Config} [others] Merged into its entry.
   * @returns {Config}
   */
  withAgent(config, agentId, search, others = {}) {
    const id = this.areOld ? { id: agentId } : {};
    const changes = withSettings({ ...id, ...others }, { [this.#section]: search });
    const listed = this.areOld ? merge({ agents: { list: [] } }, config) : config;
    return withSettings(listed, { [this.#entry(config, agentId)]: changes });
  }

  /**
   * @param {Config} config
   * @returns {string[]} Their ids.
   */
  #agents({ agents }) {
    if (!this.areOld) return Object.keys(agents?.entries ?? {});
    return (agents?.list ?? []).map((/** @type {Config} */ entry) => entry.id);
  }

  /**
   * @param {Config} config
   * @param {string} agentId
   */
  #entry(config, agentId) {
    const ids = this.#agents(config);
    const at = ids.findIndex((id) => id.trim().toLowerCase() === agentId);
    if (this.areOld) return `agents.list.${at < 0 ? ids.length : at}`;
    return `agents.entries.${ids[at] ?? agentId}`;
  }
}
