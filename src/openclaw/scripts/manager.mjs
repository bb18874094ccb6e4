// Opens OpenClaw's memory manager and connects it to the embedding provider.

import { RunnerError } from "../../runner/scripts/serve.mjs";
import { providerFailure } from "./provider.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {Record<string, any>} Manager OpenClaw ships no types for it. */

/** The methods, beyond the public ones, that are called or watched. */
const INTERNALS = [
  "ensureProviderInitialized",
  "embedQueryWithRetry",
  "searchVector",
  "searchKeywordWithFallback",
];

/**
 * @param {import("./sdk.mjs").Sdk} sdk
 * @param {{cfg: Config, agentId: string, purpose: "status" | "cli", inspectSources?: boolean}} request
 *   A `status` manager records no recall, but only some releases open the index read-only for it.
 * @returns {Promise<Manager>}
 */
export async function openManager(sdk, request) {
  // Without a snapshot, OpenClaw would read the file again in the way that writes.
  sdk.setRuntimeConfigSnapshot(request.cfg);
  const opened = await sdk.getActiveMemorySearchManager(request);
  if (!opened.manager) throw new Error("no memory manager", { cause: opened.error });
  // The SDK returns a proxy that binds methods to the manager, so `valueOf` yields the manager.
  const manager = opened.manager.valueOf();
  if (!INTERNALS.every((name) => typeof manager[name] === "function")) {
    await opened.manager.close?.();
    throw new RunnerError("unsupported-version");
  }
  return manager;
}

/**
 * Finds the provider's credentials and embeds nothing.
 * @param {Manager} manager
 */
export async function connectProvider(manager) {
  try {
    await manager.ensureProviderInitialized();
  } catch (error) {
    throw providerFailure(error);
  }
  requireProvider(manager);
}

/**
 * Left to itself, OpenClaw would carry on with keywords alone.
 * @param {Manager} manager
 */
export function requireProvider(manager) {
  const connected = manager.provider && !manager.embeddingBootstrapFailure;
  if (!connected && manager.settings.provider !== "none") {
    throw providerFailure(manager.providerUnavailableReason);
  }
}

/**
 * OpenClaw answers a mismatched index with no results and no error.
 * @param {Manager} manager Connected, or a changed endpoint goes unnoticed.
 */
export function requireMatchingIndex(manager) {
  const { custom, fts } = manager.status();
  const identity = custom?.indexIdentity;
  if (!identity) throw new RunnerError("unsupported-version");
  if (identity.status === "missing") throw new RunnerError("index-missing");
  if (identity.status !== "valid" || (fts?.enabled !== false && !fts?.available)) {
    throw new RunnerError("index-mismatch", identity.reason);
  }
}
