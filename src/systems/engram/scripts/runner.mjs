// Measures ENGRAM by calling `engram.search` through TinkerClaw's own gateway client.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { RunnerError, serve } from "../../../runner/scripts/serve.mjs";

/** @typedef {{id: string, timestamp?: string, kind: string, content: string}} Event */
/** @typedef {{results: (Event & {score: number})[]}} Found */
/** @typedef {(method: string, ...settings: object[]) => Promise<Found>} Call */

const PAGE_SIZE = 500;
// That of the agent's `recall` tool.
const DEFAULT_K = 10;
/** @type {Record<string, string | undefined>} The events that state no facts of their own. */
const ORIGINS = {
  compaction_marker: "summary",
  tool_call: "conversation",
  tool_result: "conversation",
};

/**
 * @param {string} file
 * @returns {Map<string, Event>}
 */
function readEvents(file) {
  const events = new Map();
  for (const line of readFileSync(file, "utf8").split("\n")) {
    try {
      const event = JSON.parse(line);
      if (typeof event.content === "string" && event.id) events.set(event.id, event);
    } catch {
      // The gateway may be in the middle of appending this line.
    }
  }
  return events;
}

/** @param {Event} event */
function describe({ id, content, timestamp, kind }) {
  return { id, text: content, created: timestamp, origin: ORIGINS[kind] };
}

/**
 * @param {string} manifest
 * @returns {Promise<Call>}
 */
async function loadClient(manifest) {
  try {
    const file = createRequire(manifest).resolve("openclaw/plugin-sdk/gateway-runtime");
    return (await import(pathToFileURL(file).href)).callGatewayFromCli;
  } catch (error) {
    throw new RunnerError("unsupported-version", error);
  }
}

await serve(async (/** @type {{packageDir: string, store: string}} */ { packageDir, store }) => {
  const manifest = path.join(packageDir, "package.json");
  const { version } = JSON.parse(readFileSync(manifest, "utf8"));
  const sessionKey = path.basename(store, ".jsonl");
  const events = readEvents(store);
  const listed = [...events.values()];
  /** @type {Call | undefined} */
  let call;
  return {
    hello: () => ({ system: "engram", version, arms: ["configured"], default_k: DEFAULT_K }),

    async search({ query, k }) {
      if (!query.trim()) return [];
      call ??= await loadClient(manifest);
      const { results } = await call(
        "engram.search",
        { json: true, timeout: "60000" },
        { query, sessionKey, limit: k },
        { sharedStateMode: "read-only" },
      ).catch((error) => {
        throw /unknown method/.test(error.message) ? new RunnerError("memory-disabled") : error;
      });
      // Older plugins take `limit` for a budget of tokens, and newer ones clip a long event.
      return results.slice(0, k).map((hit) => {
        return { ...describe(events.get(hit.id) ?? hit), shown: hit.content, score: hit.score };
      });
    },

    corpus({ cursor }) {
      const start = cursor ?? 0;
      const end = start + PAGE_SIZE;
      const next = end < listed.length ? end : null;
      return { memories: listed.slice(start, end).map(describe), next };
    },
  };
});
