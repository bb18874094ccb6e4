// Reads openclaw.json without side effects, and derives variants of it in memory.

import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { RunnerError } from "../../runner/scripts/serve.mjs";
import { configPath, guardStateDatabase, stateDir, withEnvironment } from "./environment.mjs";

/** @typedef {Record<string, any>} Config Any part of openclaw.json, whose schema is OpenClaw's. */

/**
 * @param {import("./install.mjs").Install} install
 * @param {string} workDir
 * @returns {Promise<Config>}
 */
export async function readConfig(install, workDir) {
  if (!install.declaresSchemas) guardStateDatabase();
  const health = await install.functions("/plugin-sdk/health", ["readConfigFileSnapshot"]);
  if (!health) return loadThroughMainModule(install, workDir);
  // An observed read records the file's health in the user's state database.
  const snapshot = await health.readConfigFileSnapshot({ observe: false });
  if (!snapshot.valid) throw new RunnerError("bad-config", snapshot.issues);
  return snapshot.config;
}

/**
 * @param {import("./install.mjs").Install} install
 * @returns {Promise<Config>} As the file has it: no default is filled in, and no variable replaced.
 */
export async function readWrittenConfig(install) {
  const health = await install.functions("/plugin-sdk/health", ["readConfigFileSnapshot"]);
  if (!health) throw new RunnerError("unsupported-version");
  return (await health.readConfigFileSnapshot({ observe: false })).parsed ?? {};
}

/**
 * @param {import("./install.mjs").Install} install
 * @param {string} workDir
 * @returns {Promise<Config>}
 */
async function loadThroughMainModule(install, workDir) {
  const file = configPath();
  const dotenv = path.join(stateDir(), ".env");
  if (existsSync(dotenv)) process.loadEnvFile(dotenv);
  // Whatever this loader records about the file must not land in the user's state.
  const elsewhere = { OPENCLAW_STATE_DIR: path.join(workDir, "loader"), OPENCLAW_CONFIG_PATH: file };
  const config = await withEnvironment(elsewhere, async () => {
    // It sends the console to its logger, which when silenced complains to the console without end.
    const plain = { ...console };
    const main = await install.functions("", ["loadConfig"]);
    Object.assign(console, plain);
    if (!main) throw new RunnerError("unsupported-version");
    try {
      return await main.loadConfig();
    } catch (error) {
      throw new RunnerError("bad-config", error);
    }
  });
  // It answers an invalid file with an empty configuration.
  const hasContent = existsSync(file) && readFileSync(file, "utf8").includes(":");
  if (hasContent && Object.keys(config).length === 0) throw new RunnerError("bad-config");
  return config;
}

/**
 * @param {Config} config
 * @param {string | null} requested
 * @returns {{id: string, entry: Config, isDefault: boolean}}
 */
export function chooseAgent(config, requested) {
  const { entries, list } = config.agents ?? {};
  /** @type {[string, Config][]} */
  const named = entries
    ? Object.entries(entries)
    : (list ?? []).map((/** @type {Config} */ entry) => [entry.id, entry]);
  const agents = named.map(([id, entry]) => ({ id: id.trim().toLowerCase(), entry }));
  if (agents.length === 0) agents.push({ id: "main", entry: {} });

  // Among keyed agents none comes first, so several need a choice.
  const implied = entries && agents.length > 1 ? undefined : agents[0];
  const byDefault = agents.find(({ entry }) => entry.default) ?? implied;
  const wanted = requested?.trim().toLowerCase();
  const agent = wanted ? agents.find(({ id }) => id === wanted) : byDefault;
  if (!agent) throw new RunnerError("unknown-agent");
  return { ...agent, isDefault: agent === byDefault };
}

/**
 * @param {Config} config
 * @returns {boolean} Whether the built-in memory plugin is the one in use.
 */
export function usesBuiltInMemory(config) {
  const { memory_plugin: plugin, backend, has_no_plugin: isOff } = otherMemory(config);
  return !plugin && !isOff && backend !== "qmd";
}

/**
 * @param {Config} config
 * @returns {{memory_plugin?: string, backend?: string, has_no_plugin?: boolean}} What the agent searches in place of the
 *   built-in index. The adapter names it to the user.
 */
export function otherMemory({ plugins = {}, memory }) {
  const slot = plugins.slots?.memory?.trim() || "memory-core";
  const isOff = plugins.enabled === false || plugins.entries?.[slot]?.enabled === false || plugins.deny?.includes(slot);
  if (isOff || slot === "none") return { has_no_plugin: true };
  return slot === "memory-core" ? { backend: memory?.backend } : { memory_plugin: slot };
}

/**
 * Merges objects at every depth, leaving both as they were. Other values are replaced.
 * @param {Config | undefined} base
 * @param {Config | undefined} changes
 * @returns {Config}
 */
export function merge(base, changes) {
  const merged = { ...base };
  for (const [key, value] of Object.entries(changes ?? {})) {
    merged[key] = isRecord(value) && isRecord(merged[key]) ? merge(merged[key], value) : value;
  }
  return merged;
}

/**
 * @param {unknown} value
 * @returns {value is Config}
 */
export function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
