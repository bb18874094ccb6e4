// The embedding provider: where it is, and what its failures mean.

import { RunnerError } from "../../runner/scripts/serve.mjs";

/** @typedef {import("./config.mjs").Config} Config */

/** The providers known to honour a base URL, with the host that each uses without one. */
const DEFAULT_HOSTS = new Map([
  ["openai", "api.openai.com"],
  ["openai-compatible", "openai-compatible"],
  ["gemini", "generativelanguage.googleapis.com"],
  ["voyage", "api.voyageai.com"],
  ["mistral", "api.mistral.ai"],
  ["deepinfra", "api.deepinfra.com"],
  ["ollama", "localhost"],
  ["lmstudio", "localhost"],
]);

const REFUSED = /\b(HTTP|status|failed:?|error:?) \(?40[13]\b|unauthori[sz]ed|api[ _-]?key|credential|secret/i;

/**
 * @param {Config} config
 * @param {{provider: string, model?: string, remote?: Config}} search The agent's search settings.
 * @returns {string | undefined} The host that receives texts, or failing that the provider's name.
 *   Undefined if they go to no server at all.
 */
export function embeddingHost(config, search) {
  const provider = search.provider.toLowerCase();
  if (provider === "none" || provider === "local") return undefined;
  const entry = providerEntry(config, provider)?.[1];
  const honoursBaseUrl = DEFAULT_HOSTS.has(provider) || /^(openai|ollama)/.test(entry?.api ?? "");
  if (!honoursBaseUrl) return provider;

  const baseUrl = search.remote?.baseUrl?.trim() || (entry?.baseUrl ?? entry?.baseURL)?.trim();
  return (baseUrl ? hostOf(baseUrl) : DEFAULT_HOSTS.get(provider)) ?? provider;
}

/**
 * @param {Config} config
 * @param {string} provider
 * @returns {[string, Config] | undefined} Its key and entry under `models.providers`.
 */
export function providerEntry(config, provider) {
  const key = provider.toLowerCase() === "gemini" ? "google" : provider.toLowerCase();
  return Object.entries(config.models?.providers ?? {}).find(([id]) => id.toLowerCase() === key);
}

/**
 * OpenClaw's provider errors carry no code, so the wording has to do.
 * @param {unknown} error
 * @returns {RunnerError}
 */
export function providerFailure(error) {
  const message = error instanceof Error ? error.message : String(error);
  if (/unknown memory embedding provider/i.test(message)) {
    return new RunnerError("embedder-missing", error);
  }
  return new RunnerError(REFUSED.test(message) ? "credentials" : "provider-unreachable", error);
}

/**
 * @param {string} baseUrl
 * @returns {string | undefined}
 */
function hostOf(baseUrl) {
  return URL.parse(baseUrl.includes("://") ? baseUrl : `http://${baseUrl}`)?.hostname;
}
