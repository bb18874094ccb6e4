// The settings that bear on search: reading them out, and trying other values.
import { mkdtempSync, writeFileSync } from "node:fs";
import path from "node:path";

import { isRecord, merge } from "./config.mjs";
import { withEnvironment } from "./environment.mjs";

/** @typedef {import("./config.mjs").Config} Config */

/** Those whose change makes every vector useless. */
const OF_THE_MODEL = [
  "provider",
  "model",
  "remote.baseUrl",
  "local.modelPath",
  "outputDimensionality",
  "inputType",
  "queryInputType",
  "documentInputType",
];
const RECORDED = [
  ...OF_THE_MODEL,
  "query.maxResults",
  "query.minScore",
  "query.hybrid.enabled",
  "query.hybrid.vectorWeight",
  "query.hybrid.textWeight",
  "query.hybrid.candidateMultiplier",
  "query.hybrid.mmr.enabled",
  "query.hybrid.mmr.lambda",
  "query.hybrid.temporalDecay.enabled",
  "query.hybrid.temporalDecay.halfLifeDays",
  "chunking.tokens",
  "chunking.overlap",
  "store.fts.tokenizer",
  "extraPaths",
  "sources",
];

/**
 * @param {Config | undefined} config
 * @param {string} key Names joined by dots.
 * @returns {any}
 */
export function valueAt(config, key) {
  return key.split(".").reduce((part, name) => part?.[name], config);
}

/**
 * @param {Config} settings An agent's search settings.
 * @returns {Config} By their keys below the search settings. Never a credential.
 */
export function recorded(settings) {
  const searched = { ...settings, sources: settings.searchSources ?? settings.sources };
  return Object.fromEntries(RECORDED.map((key) => [key, valueAt(searched, key)]));
}

/**
 * @param {Config} settings
 * @returns {string} Equal for settings under which the same text gets the same vector.
 */
export function modelOf(settings) {
  return JSON.stringify(OF_THE_MODEL.map((key) => valueAt(settings, key)));
}

/**
 * @param {Config} config
 * @param {Config} changes Values by their keys.
 * @returns {Config}
 */
export function withSettings(config, changes) {
  /** @type {(part: any, names: string[], value: any) => any} */
  const put = (part, [name, ...rest], value) => {
    if (name === undefined) return isRecord(part) && isRecord(value) ? merge(part, value) : value;
    const copy = Array.isArray(part) ? [...part] : { ...(isRecord(part) ? part : {}) };
    return Object.assign(copy, { [name]: put(part?.[name], rest, value) });
  };
  return Object.entries(changes).reduce((all, [key, value]) => put(all, key.split("."), value), config);
}

/**
 * @param {Config} written The configuration as its file has it.
 * @param {string} key
 * @returns {{key: string, value?: unknown}} The value to put back; or, with none, the outermost
 *   section that setting the key would create.
 */
export function formerState(written, key) {
  const names = key.split(".");
  const sections = names.map((_, index) => names.slice(0, index + 1).join("."));
  const absent = sections.find((section) => valueAt(written, section) === undefined);
  return absent ? { key: absent } : { key, value: valueAt(written, key) };
}

/**
 * @param {Config} config
 * @param {string} [prefix]
 * @returns {string[]} The keys of the values in it, and never the values.
 */
export function keysOf(config, prefix = "") {
  return Object.entries(config).flatMap(([name, value]) =>
    isRecord(value) || prefix + name === "agents.list" ? keysOf(value, `${prefix}${name}.`) : [prefix + name],
  );
}

/**
 * Asks OpenClaw's own validator, about a file that holds these settings and nothing of the user's.
 * @param {import("./install.mjs").Install} install
 * @param {Config} changes
 * @param {string} workDir
 * @returns {Promise<string | undefined>} Its objection.
 */
export async function objectionTo(install, changes, workDir) {
  const health = await install.functions("/plugin-sdk/health", ["readConfigFileSnapshot"]);
  if (!health || Object.keys(changes).length === 0) return undefined;
  const folder = mkdtempSync(path.join(workDir, "settings-"));
  const file = path.join(folder, "openclaw.json");
  // A place in the list of agents means nothing in a file without that list.
  const shared = Object.entries(changes).map(([key, value]) => [
    key.replace(/^agents\.list\.\d+\./, "agents.defaults."),
    value,
  ]);
  writeFileSync(file, JSON.stringify(withSettings({}, Object.fromEntries(shared))));
  const { valid, issues } = await withEnvironment({ OPENCLAW_STATE_DIR: folder, OPENCLAW_CONFIG_PATH: file }, () =>
    health.readConfigFileSnapshot({ observe: false }),
  );
  return valid ? undefined : `${issues[0]?.path}: ${issues[0]?.message}`;
}
