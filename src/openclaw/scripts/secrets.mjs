// Resolves the secret references that embedding needs, as OpenClaw's own commands do at start-up.

import { RunnerError } from "../../runner/scripts/serve.mjs";
import { isRecord, merge } from "./config.mjs";
import { providerEntry } from "./provider.mjs";

/** @typedef {import("./config.mjs").Config} Config */

/**
 * @param {import("./sdk.mjs").Sdk} sdk
 * @param {Config} config
 * @param {string} agentId
 * @returns {Promise<Config>} A variant that holds the keys themselves. It must stay in memory.
 */
export async function resolveSecrets(sdk, config, agentId) {
  const { provider, remote } = sdk.resolveMemorySearchConfig(config, agentId);
  if (provider === "none") return config;
  const search = { remote: await resolveKeyAndHeaders(sdk, config, remote ?? {}) };
  const resolved = sdk.keys.withAgent(config, agentId, search);

  const [name, entry] = providerEntry(config, provider) ?? [];
  if (!name || !entry) return resolved;
  // A key in the search settings outranks the provider's, which then need not resolve.
  const needed = remote?.apiKey ? { headers: entry.headers } : entry;
  const providers = { [name]: await resolveKeyAndHeaders(sdk, config, needed) };
  return merge(resolved, { models: { providers } });
}

/**
 * @param {import("./sdk.mjs").Sdk} sdk
 * @param {Config} config
 * @param {Config} section
 * @returns {Promise<Config>} The fields of `section` to replace.
 */
async function resolveKeyAndHeaders(sdk, config, section) {
  /** @type {(value: unknown) => Promise<string>} */
  const resolve = async (value) => {
    const request = { config, env: process.env, value, path: "memory.search" };
    const secret = await sdk.resolveConfiguredSecretInputString(request);
    if (!secret.value) throw new RunnerError("credentials", secret.unresolvedRefReason);
    return secret.value;
  };
  /** @type {Config} */
  const changes = {};
  if (isRecord(section.apiKey)) changes.apiKey = await resolve(section.apiKey);
  for (const [name, value] of Object.entries(section.headers ?? {})) {
    if (isRecord(value)) changes.headers = { ...changes.headers, [name]: await resolve(value) };
  }
  return changes;
}
