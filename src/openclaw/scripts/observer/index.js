// A plugin for the private copy alone. It logs each search's whole result, of which the model may
// get only a part. It uses OpenClaw's public hooks, and changes no plain search.
import { appendFileSync } from "node:fs";

/** @typedef {Record<string, any>} Json */

export default {
  id: "openclaw-bench-observer",
  /** @param {Json} api */
  register(api) {
    const { log, isWrapped } = api.pluginConfig;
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
