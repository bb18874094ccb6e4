// A plugin for the private copy alone. It logs each search's whole result, of which the model may
// get only a part. It uses OpenClaw's public hooks, and changes no plain search's result.
import { appendFileSync } from "node:fs";

const SDK = "openclaw/plugin-sdk/memory-host-search";

/** @typedef {Record<string, any>} Json */

/**
 * Up to 2026.7.35, a search that finds nothing rebuilds the whole index. That would send the provider
 * notes that it has never had, and fail the searches beside it. If this throws, OpenClaw blocks the search.
 * @param {Json} cfg
 * @param {string} agentId
 */
async function stopReindexing(cfg, agentId) {
  const { getActiveMemorySearchManager } = await import(SDK);
  const { manager } = await getActiveMemorySearchManager({ cfg, agentId, purpose: "status" });
  if (manager) Object.getPrototypeOf(manager.valueOf()).sync = async () => {};
}

export default {
  id: "openclaw-bench-observer",
  /** @param {Json} api */
  register(api) {
    const { log, isWrapped, agentId, reindexesWhenEmpty } = api.pluginConfig;
    /** @type {Promise<void> | undefined} */
    let stopped;
    if (reindexesWhenEmpty) api.on("before_tool_call", () => (stopped ??= stopReindexing(api.config, agentId)));
    api.on("after_tool_call", (/** @type {Json} */ { toolName, params, result }) => {
      if (toolName !== "memory_search") return;
      const line = JSON.stringify([params, result?.details], (_, value) => value?.toWellFormed?.() ?? value);
      appendFileSync(log, `${line}\n`);
    });
    // Wide results would fill the conversation. Only inside `tool_call` does the hook above see them first.
    const trimWide = (/** @type {Json} */ { args }) =>
      args?.args?.maxResults ? { result: { content: [{ type: "text", text: "{}" }], details: {} } } : undefined;
    if (isWrapped) api.registerAgentToolResultMiddleware(trimWide, { runtimes: ["openclaw"] });
  },
};
