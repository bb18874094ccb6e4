// Measures another plugin in the memory slot through its search manager. Nothing says whether its
// search writes, so it runs in a home of our own, on a copy of its store.
import { createHash } from "node:crypto";
import { cpSync, existsSync, globSync, mkdirSync, readFileSync } from "node:fs";
import net from "node:net";
import path from "node:path";

import { RunnerError } from "../../runner/scripts/serve.mjs";
import { Aside } from "./aside.mjs";
import { isRecord } from "./config.mjs";
import { stateDir, userPath } from "./environment.mjs";
import { providerFailure } from "./provider.mjs";
import { keysOf, valueAt, withSettings } from "./settings.mjs";

/** @typedef {import("./config.mjs").Config} Config */

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[?::1\]?)$/;
const NOTES = ["MEMORY.md", "USER.md", "memory"];

/**
 * @param {import("./sdk-route.mjs").AgentSetup} setup
 * @param {string} plugin Its id.
 * @returns {import("../../runner/scripts/serve.mjs").Target}
 */
export function openPluginRoute(setup, plugin) {
  const { install, userConfig, agentId, settings } = setup;
  const own = userConfig.plugins.entries?.[plugin]?.config ?? {};
  const hosts = remoteHosts(own);
  /** @type {Promise<Config> | undefined} */
  let opening;
  let wasStopped = false;
  const manager = () => {
    if (!opening && hosts.length === 0) keepOnThisMachine(() => (wasStopped = true));
    // Such a plugin may embed the notes as it searches, so they are there only if none can leave.
    return (opening ??= openOnCopy(setup, plugin, own, hosts.length === 0));
  };
  return {
    hello: () => ({
      system: "openclaw",
      version: install.version,
      store: settings.store.databasePath,
      agent: agentId,
      memory_plugin: plugin,
      embedding_host: hosts.join(", ") || undefined,
      arms: ["configured"],
      default_k: settings.query.maxResults,
      settings: { "plugins.slots.memory": plugin },
    }),
    extensions: {
      /** Whether it offers a search at all. */
      offer: async () => ({ has_search: typeof (await manager())?.search === "function" }),
    },
    async search({ query, k }) {
      const hits = await (await manager())
        .search(query, { maxResults: k })
        .catch((/** @type {unknown} */ error) => Promise.reject(providerFailure(error)));
      if (wasStopped) throw new RunnerError("provider-unreachable");
      return hits.map((/** @type {Config} */ { path: file, startLine, endLine, snippet, score }) => {
        const lines = startLine ? `#L${startLine}-L${endLine ?? startLine}` : "";
        const name = file ?? createHash("sha256").update(snippet).digest("hex").slice(0, 16);
        return { id: name + lines, path: file, text: snippet, score };
      });
    },
    close: async () => (await opening)?.close?.(),
  };
}

/**
 * @param {import("./sdk-route.mjs").AgentSetup} setup
 * @param {string} plugin
 * @param {Config} own Its settings.
 * @param {boolean} withNotes
 * @returns {Promise<Config>} Its manager, if it has one.
 */
async function openOnCopy({ sdk, userConfig, agentId, workspace, workDir }, plugin, own, withNotes) {
  const home = path.join(workDir, "home");
  const aside = new Aside(sdk, agentId, path.join(home, ".openclaw"));
  // An agent's database holds credentials.
  const filter = (/** @type {string} */ file) =>
    file !== workDir && !path.basename(file).startsWith("openclaw-agent.sqlite");
  /** @type {(from: string, to: string) => string} */
  const copy = (from, to) => {
    // Through a link, the copy would lead back to the original.
    if (existsSync(from)) cpSync(from, to, { recursive: true, dereference: true, preserveTimestamps: true, filter });
    return to;
  };
  for (const name of ["memory", plugin]) copy(path.join(stateDir(), name), path.join(aside.folder, name));
  const mirror = path.join(aside.folder, "workspace");
  mkdirSync(mirror, { recursive: true });
  for (const name of withNotes ? NOTES : []) copy(path.join(workspace, name), path.join(mirror, name));

  const places = keysOf(own).filter((key) => /(path|dir|directory|file|folder)$/i.test(key));
  const moved = places.flatMap((key, at) => {
    const value = valueAt(own, key);
    if (typeof value !== "string" || value.includes("://")) return [];
    const from = [userPath(value, stateDir()), userPath(value, workspace)].find(existsSync) ?? value;
    const to = path.join(home, `store-${at}`, path.basename(from));
    mkdirSync(path.dirname(to), { recursive: true });
    copy(`${from}-wal`, `${to}-wal`);
    return [[key, copy(from, to)]];
  });
  const config = withSettings(own, Object.fromEntries(moved));
  const { plugins } = userConfig;
  const entries = { [plugin]: { ...plugins.entries?.[plugin], config } };
  const paths = [...(plugins.load?.paths ?? []).map((/** @type {string} */ at) => userPath(at)), ...installed(plugin)];
  const cfg = aside.moved({ ...userConfig, plugins: { ...plugins, entries, load: { paths } } }, mirror);

  Object.assign(process.env, { HOME: home, USERPROFILE: home, OPENCLAW_HOME: home });
  for (const name of Object.keys(process.env)) if (/^XDG_.*_HOME$/.test(name)) delete process.env[name];
  aside.enter();
  sdk.setRuntimeConfigSnapshot(cfg);
  return (await sdk.getActiveMemorySearchManager({ cfg, agentId, purpose: "status" })).manager;
}

/**
 * @param {string} plugin
 * @returns {string[]} Its code in the user's state folder, where OpenClaw will no longer look.
 */
function installed(plugin) {
  const projects = path.join(stateDir(), "npm", "{.,projects/*}", "node_modules", "{*,@*/*}");
  const manifests = [path.join(stateDir(), "extensions", "*"), projects].flatMap((folder) =>
    globSync(path.join(folder, "openclaw.plugin.json")),
  );
  const isOwn = (/** @type {string} */ file) => readFileSync(file, "utf8").includes(JSON.stringify(plugin));
  return manifests.filter(isOwn).map((file) => path.dirname(file));
}

/**
 * @param {Config} own
 * @returns {string[]} Where its settings say that texts go, beyond this machine.
 */
function remoteHosts(own) {
  const values = Object.values(own);
  const named = values.flatMap((value) => (typeof value === "string" && URL.parse(value)?.hostname) || []);
  // A key with no address beside it is for a hosted service.
  const implied = named.length === 0 && own.apiKey ? ["the plugin's own provider"] : [];
  const deeper = values.filter((value) => isRecord(value) || Array.isArray(value)).flatMap(remoteHosts);
  return [...new Set([...named.filter((host) => !LOOPBACK.test(host)), ...implied, ...deeper])];
}

/**
 * Its settings name no remote host, so the user was asked about none.
 * @param {() => void} onStop
 */
function keepOnThisMachine(onStop) {
  for (const name of Object.keys(process.env)) if (/^(https?|all)_proxy$/i.test(name)) delete process.env[name];
  const { connect } = net.Socket.prototype;
  /** @this {net.Socket} */
  const guarded = function (/** @type {any[]} */ ...args) {
    const [first, second] = args.flat();
    const host = first?.host ?? (typeof second === "string" ? second : "localhost");
    if (LOOPBACK.test(host)) return Reflect.apply(connect, this, args);
    onStop();
    throw new Error("the plugin's settings do not name this host");
  };
  Object.assign(net.Socket.prototype, { connect: guarded });
}
