// A plugin for the private copy in which a real model acts. It blocks every tool that could reach
// beyond the copy, stops the gateway at the cap on requests, and logs each turn for live.rs.
import { appendFileSync, statSync } from "node:fs";
import path from "node:path";

/** @typedef {Record<string, any>} Json */

const FILE_TOOLS = ["read", "ls", "write", "edit", "apply_patch"];
// A call inside `tool_call` passes the hook again under its own name.
const OTHER_TOOLS = [
  ...["memory_search", "memory_get", "wiki_search", "wiki_get"],
  ...["sessions_list", "sessions_search", "sessions_history"],
  ...["tool_search", "tool_describe", "tool_call"],
];

/**
 * @param {string} workspace
 * @param {Json} call
 */
function isAllowed(workspace, { toolName, params, derivedPaths = [] }) {
  if (!FILE_TOOLS.includes(toolName)) return OTHER_TOOLS.includes(toolName);
  const isInside = (/** @type {unknown} */ file) =>
    !String(file).startsWith("~") && (path.resolve(workspace, String(file)) + path.sep).startsWith(workspace + path.sep);
  return [params?.path ?? params?.file_path ?? ".", ...derivedPaths].every(isInside);
}

export default {
  id: "openclaw-bench-drill-fence",
  /** @param {Json} api */
  register(api) {
    const { logs, tally, workspace, refusal, mostRequests, freeProvider, longConversation, longBytes } = api.pluginConfig;
    /** Each of our conversations has a log. A flush runs in a session of OpenClaw's own. */
    const note = (/** @type {Json} */ { sessionKey = "" }, /** @type {Json} */ entry) => {
      const line = JSON.stringify(entry, (_, value) => value?.toWellFormed?.() ?? value);
      appendFileSync(path.join(logs, /:(chat-\w+)$/.exec(sessionKey)?.[1] ?? "flush"), `${line}\n`);
    };
    const on = (/** @type {string} */ hook, /** @type {(event: Json, context: Json) => unknown} */ handler) => api.on(hook, handler);

    on("before_tool_call", (call, context) => {
      if (isAllowed(workspace, call)) return undefined;
      note(context, { blocked: JSON.stringify(call.params) });
      return { block: true, blockReason: refusal };
    });
    on("model_call_ended", (call) => {
      note(call, { request: call.requestPayloadBytes ?? 0 });
      if (call.provider === freeProvider) return;
      // OpenClaw registers a plugin several times, so the count is the length of a file.
      appendFileSync(tally, ".");
      if (statSync(tally).size >= mostRequests) process.kill(process.pid, "SIGKILL");
    });
    on("llm_input", ({ systemPrompt, prompt }, context) => note(context, { prompt: `${systemPrompt}\n${prompt}` }));
    on("agent_end", ({ messages }, context) => note(context, { end: messages }));
    on("llm_output", ({ usage = {}, lastAssistant }, context) => {
      const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = usage;
      note(context, { tokens: input + output + cacheRead + cacheWrite });
      // A flush has no `agent_end`.
      if (context.trigger === "memory") note(context, { end: [lastAssistant ?? {}] });
    });

    // OpenClaw flushes a conversation whose transcript has grown long. No model is sent this field.
    on("before_message_write", ({ message }, { sessionKey }) =>
      sessionKey?.endsWith(longConversation) && message.role === "assistant" && message.stopReason !== "toolUse"
        ? { message: { ...message, padding: " ".repeat(longBytes) } }
        : undefined,
    );
  },
};
