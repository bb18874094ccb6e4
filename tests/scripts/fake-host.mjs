// A small stand-in for OpenClaw's plugin host, with the shapes that 2026.9.6 and 2026.7.35 give a middleware.

import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";

const PROJECT = join(import.meta.dirname, "../..");
export const BINARY = join(PROJECT, "target/debug/openclaw-bench");
export const MODELS = process.env.OPENCLAW_BENCH_MODELS ?? join(PROJECT, "target/models");
export const NOTE = "main/memory/2020-01-05.md";

export async function startHost(t, { settings = { keepOldNotes: true, withoutModel: true }, version = "2026.9.6" } = {}) {
  const root = mkdtempSync(join(tmpdir(), "plugin-"));
  t.after(() => rmSync(root, { recursive: true }));
  cpSync(join(PROJECT, "src/plugin/package"), join(root, "plugin"), { recursive: true });
  const host = {
    config: {},
    registered: {},
    path: (name) => join(root, name),
    write(name, content, mode) {
      mkdirSync(dirname(host.path(name)), { recursive: true });
      writeFileSync(host.path(name), content, { mode });
      return host.path(name);
    },
    install(installation) {
      const usual = { path: BINARY, cacheHome: host.path("state"), models: MODELS };
      host.write("plugin/binary.json", JSON.stringify({ ...usual, ...installation }));
    },
    log: () => readFileSync(host.path("state/passages/failures.jsonl"), "utf8"),
    /** The text that the model reads, or undefined if the stock result passes. */
    async search(args, { agentId = "main", sessionKey = `agent:${agentId}:main`, stock = { results: [] } } = {}) {
      const inner = { content: [{ type: "text", text: JSON.stringify(stock) }], details: stock };
      const call = { toolName: "memory_search", toolCallId: `${root} call_0` };
      host.registered.before_tool_call({ ...call, params: args }, { agentId, sessionKey });
      const details = { tool: { name: "memory_search" }, result: inner };
      const wrapped = { ...call, toolName: "tool_call", args: { id: "memory_search", args }, result: { content: [], details } };
      const changed = await (version === "2026.7.35"
        ? host.registered.middleware({ ...call, args, result: inner }, { runtime: "openclaw" })
        : host.registered.middleware(wrapped, { agentId, sessionKey }));
      return changed?.result.content[0].text;
    },
  };
  host.install({});
  host.write(NOTE, "## Shed\n- The spare key hangs behind the blue sign\n");
  const { default: plugin } = await import(pathToFileURL(host.path("plugin/index.js")));
  plugin.register({
    pluginConfig: settings,
    runtime: { version, config: { current: () => host.config }, agent: { resolveAgentWorkspaceDir: (_, id) => host.path(id) } },
    registerCli() {},
    on: (hook, handler) => (host.registered[hook] = handler),
    registerAgentToolResultMiddleware: (handler) => (host.registered.middleware = handler),
    registerMemoryPromptSupplement: (builder) => (host.registered.prompt = builder),
  });
  return host;
}
