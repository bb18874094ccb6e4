// Answers memory_search with the passages that the binary chooses.
// Nothing here may throw or hang: OpenClaw would then give the model no result at all.

import { spawn } from "node:child_process";
import { appendFile, mkdir, rename, stat } from "node:fs/promises";
import { join } from "node:path";

import { findBinary, installation } from "./binary.js";
import { callerOf, rememberCaller } from "./callers.js";
import { isOnFor, scopeOf } from "./scope.js";

const TOOL = "memory_search";
const PATIENCE_MS = 2000;
const LONGEST_REPLY = 90_000;
const LARGEST_LOG = 100_000;

/** @typedef {{text?: string | null, failure?: string | null}} Reply */
/** @typedef {{toolName: string, toolCallId: string, args?: any, result?: any}} ToolEvent */

/**
 * From 2026.9 the model calls the tool through `tool_call`, which takes its arguments in several forms.
 * @param {ToolEvent} event
 * @returns {{query: unknown, corpus: unknown, stock: any} | undefined}
 */
function searchIn({ toolName, args, result }) {
  if (toolName === TOOL) return { query: args.query, corpus: args.corpus, stock: result.details };
  if (toolName !== "tool_call" || result?.details?.tool?.name !== TOOL) return undefined;
  const argument = (/** @type {string} */ name) => (args.args ?? args.input)?.[name] ?? args[name] ?? args[`args.${name}`];
  return { query: argument("query"), corpus: argument("corpus"), stock: result.details.result?.details };
}

/**
 * @param {object} request
 * @returns {Promise<Reply>} Within two seconds, whatever the binary does.
 */
function ask(request) {
  return new Promise((resolve) => {
    const child = spawn(findBinary(), ["passages"], { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const giveUp = (/** @type {string} */ failure) => {
      clearTimeout(timer);
      resolve({ failure });
      if (child.pid) child.kill("SIGKILL");
      child.stdout?.destroy();
    };
    const timer = setTimeout(giveUp, PATIENCE_MS, "timed-out");
    let output = "";
    child.on("error", () => giveUp("not-started"));
    child.on("close", (code) => {
      clearTimeout(timer);
      resolve((code === 0 && replyIn(output)) || { failure: "crashed" });
    });
    child.stdout.on("error", () => giveUp("crashed"));
    child.stdout.setEncoding("utf8").on("data", (text) => {
      output += text;
      if (output.length > LONGEST_REPLY) giveUp("crashed");
    });
    // A binary that ends before it has read the request is dealt with on `close`.
    child.stdin.on("error", () => {}).end(JSON.stringify(request));
  });
}

/**
 * @param {string} output
 * @returns {Reply | undefined}
 */
function replyIn(output) {
  try {
    const reply = JSON.parse(output);
    return reply.text === null || typeof reply.text === "string" ? reply : undefined;
  } catch {
    return undefined;
  }
}

/**
 * `check` reports these. The log holds no query and nothing of a note.
 * @param {string} cacheHome
 * @param {string} workspace
 * @param {string} reason
 */
async function logFailure(cacheHome, workspace, reason) {
  const folder = join(cacheHome, "passages");
  const log = join(folder, "failures.jsonl");
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await appendFile(log, `${JSON.stringify({ time: new Date(), workspace, reason })}\n`, { mode: 0o600 });
  if ((await stat(log)).size > LARGEST_LOG) await rename(log, `${log}.old`);
}

/**
 * @param {import("./index.js").Api} api
 * @param {ToolEvent} event
 * @param {import("./scope.js").Caller} context
 * @returns {Promise<object | undefined>} Nothing if the stock result is to pass.
 */
async function withPassages(api, event, context) {
  const search = searchIn(event);
  if (typeof search?.query !== "string" || !Array.isArray(search.stock?.results)) return undefined;
  const { query, corpus, stock } = search;
  const caller = context?.agentId || context?.sessionKey ? context : callerOf(`${event.toolCallId} ${query}`);
  const scope = isOnFor(api.pluginConfig?.keepOldNotes, caller) && scopeOf(api.runtime, caller, corpus);
  if (!scope) return undefined;

  const { cacheHome, models } = { ...installation(), ...api.pluginConfig?.folders };
  const { text, failure } = await ask({
    query,
    ...scope,
    withoutModel: api.pluginConfig?.withoutModel === true,
    stockHits: stock.results,
    stockFailure: stock.disabled ? String(stock.warning ?? stock.error) : undefined,
    cacheHome,
    models,
  }).catch(() => /** @type {Reply} */ ({ failure: "not-started" }));
  if (failure && cacheHome) await logFailure(cacheHome, scope.workspace, failure).catch(() => {});
  return text ? { result: { ...event.result, content: [{ type: "text", text }] } } : undefined;
}

/** @param {import("./index.js").Api} api */
export function registerPassages(api) {
  api.on("before_tool_call", (event, context) => {
    if (event?.toolName === TOOL) rememberCaller(`${event.toolCallId} ${event.params?.query}`, context ?? {});
  });
  api.registerAgentToolResultMiddleware((event, context) => withPassages(api, event, context).catch(() => undefined), {
    runtimes: ["openclaw", "codex"],
  });
}
