// Runs OpenClaw's CLI on a state folder of our own: it writes to whichever one it is given.

import { execFile } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { RunnerError } from "../../runner/scripts/serve.mjs";
import { merge } from "./config.mjs";
import { stateDir } from "./environment.mjs";
import { copyIndexInto } from "./index-copy.mjs";
import { MemoryIndex } from "./memory-index.mjs";
import { providerEntry, providerFailure } from "./provider.mjs";

/** @typedef {import("./config.mjs").Config} Config */

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

export class CliSandbox {
  #launcher;
  #config;
  #settings;
  #stateDir;
  /** @type {import("./manager.mjs").Manager | undefined} */
  #manager;

  /**
   * @param {string} launcher
   * @param {Config} config
   * @param {import("./cli-settings.mjs").CliSettings} settings
   * @param {string} workDir
   */
  constructor(launcher, config, settings, workDir) {
    this.#launcher = launcher;
    this.#config = config;
    this.#settings = settings;
    this.#stateDir = path.resolve(workDir, "cli-state");
    const { legacy, agentId, sources } = settings;
    const file = legacy ? "index.sqlite" : `agents/${agentId}/agent/openclaw-agent.sqlite`;
    this.index = new MemoryIndex(path.join(this.#stateDir, file), sources);
  }

  /** @param {MemoryIndex} userIndex */
  async copyIndex(userIndex) {
    rmSync(this.#stateDir, { recursive: true, force: true });
    mkdirSync(this.#stateDir, { recursive: true, mode: 0o700 });
    if (this.#settings.legacy) {
      // This file holds nothing but the index.
      userIndex.read((db) => {
        db.exec("COMMIT");
        db.prepare("VACUUM INTO ?").run(this.index.file);
      });
      return;
    }
    // Indexing an empty workspace makes OpenClaw create its schema.
    const nothing = { extraPaths: [], multimodal: { enabled: false } };
    await this.#run(["index"], nothing, path.join(this.#stateDir, "workspace"));
    await copyIndexInto(userIndex, this.index.file);
    // With no transcripts here, a search would prune the conversations listed as indexed.
    // Their chunks stay, because they weigh on the keyword statistics.
    const db = new DatabaseSync(this.index.file);
    db.exec("DELETE FROM memory_index_sources WHERE source <> 'memory'");
    db.close();
  }

  /**
   * From here on, the command's own manager answers in this process, which saves seconds a search.
   * @param {{get: Function}} managerClass
   * @param {string} provider
   */
  async load(managerClass, provider) {
    const { agentId, workspace } = this.#settings;
    process.env.OPENCLAW_AGENT_DIR ??= path.join(stateDir(), "agents/main/agent");
    process.env.OPENCLAW_STATE_DIR = this.#stateDir;
    const cfg = this.#sandboxConfig({ provider }, workspace);
    this.#manager = await managerClass.get({ cfg, agentId }).catch(rejectAsProviders);
  }

  /** @returns {Promise<Config>} */
  async status() {
    return this.#manager?.status() ?? (await this.#json(["status"]))[0].status;
  }

  /**
   * @param {string} text
   * @param {number} k
   * @param {{query: Config, provider: string}} changes To the search settings.
   * @returns {Promise<Config>} As the command prints it.
   */
  async search(text, k, changes) {
    // One argument, so that no query is taken for a flag. An argument cannot hold a NUL.
    const args = ["search", `--query=${text.replaceAll("\0", " ")}`, `--max-results=${k}`];
    if (!this.#manager) return this.#json(args, changes);
    const { settings } = this.#manager;
    const configured = settings.query;
    settings.query = merge(configured, changes.query);
    try {
      return { results: await this.#manager.search(text, { maxResults: k }).catch(rejectAsProviders) };
    } finally {
      settings.query = configured;
    }
  }

  /**
   * @param {string[]} args What follows `openclaw memory`.
   * @param {Config} [searchChanges]
   * @returns {Promise<any>} The command's JSON.
   */
  async #json(args, searchChanges = {}) {
    const output = await this.#run([...args, "--json"], searchChanges, this.#settings.workspace);
    // Notices may come before the document.
    const start = output.search(/^(\{|\[\s*$|\[\{)/m);
    if (start < 0) throw providerFailure(output);
    return JSON.parse(output.slice(start));
  }

  /**
   * @param {string[]} args
   * @param {Config} searchChanges
   * @param {string} workspace
   * @returns {Promise<string>}
   */
  #run(args, searchChanges, workspace) {
    const configFile = path.join(this.#stateDir, "openclaw.json");
    const { text, secrets } = serialise(this.#sandboxConfig(searchChanges, workspace));
    writeFileSync(configFile, text, { mode: 0o600 });
    /** @type {NodeJS.ProcessEnv} */
    const env = { ...process.env, ...secrets, NO_COLOR: "1", OPENCLAW_PROFILE: undefined };
    Object.assign(env, { OPENCLAW_STATE_DIR: this.#stateDir, OPENCLAW_CONFIG_PATH: configFile });
    // Agents inherit the main agent's keys.
    if (this.#settings.legacy) env.OPENCLAW_AGENT_DIR ??= path.join(stateDir(), "agents/main/agent");
    else delete env.OPENCLAW_AGENT_DIR;

    const command = [this.#launcher, "memory", ...args, "--agent", this.#settings.agentId];
    // The command may replace the file.
    this.index.close();
    return new Promise((resolve, reject) => {
      const options = { env, maxBuffer: MAX_OUTPUT_BYTES };
      const child = execFile(process.execPath, command, options, (error, stdout, stderr) => {
        if (error) reject(commandFailure(stdout + stderr));
        else resolve(stdout.trim() ? stdout : stderr);
      });
      child.stdin?.end();
    });
  }

  /**
   * @param {Config} searchChanges
   * @param {string} workspace
   * @returns {Config} Only what a search needs: no channels, hooks or other plugins.
   */
  #sandboxConfig(searchChanges, workspace) {
    const { legacy, agentId, agentDir } = this.#settings;
    const search = merge(this.#settings.search, { ...searchChanges, fallback: "none" });
    const provider = providerEntry(this.#config, search.provider ?? "openai");
    const common = {
      update: { checkOnStart: false },
      auth: this.#config.auth,
      secrets: this.#config.secrets,
      models: provider && { providers: { [provider[0]]: { ...provider[1], models: [] } } },
    };
    if (legacy) {
      const sync = { onSearch: false, onSessionStart: false, watch: false, intervalMinutes: 0 };
      const memorySearch = merge(search, { sync, store: { path: this.index.file } });
      return { ...common, agents: { list: [{ id: agentId, workspace, agentDir, memorySearch }] } };
    }
    return {
      ...common,
      agents: { entries: { [agentId]: { workspace } } },
      // Without sqlite-vec, OpenClaw computes the same cosines from the chunk table.
      memory: { search: merge(search, { store: { vector: { enabled: false } } }) },
      plugins: { entries: { "memory-core": { config: { dreaming: { enabled: false } } } } },
    };
  }
}

/** @param {unknown} error */
function rejectAsProviders(error) {
  return Promise.reject(providerFailure(error));
}

/**
 * Keeps keys off the disk: the file refers to environment variables in their place.
 * @param {Config} config
 * @returns {{text: string, secrets: Record<string, string>}}
 */
function serialise(config) {
  /** @type {Record<string, string>} */
  const secrets = {};
  /** @type {(value: unknown) => unknown} */
  const hide = (value) => {
    if (typeof value !== "string" || !value) return value;
    const name = `BENCH_SECRET_${Object.keys(secrets).length}`;
    secrets[name] = value;
    return `\${${name}}`;
  };
  const text = JSON.stringify(config, (key, value) => {
    if (key === "apiKey") return hide(value);
    if (!value || (key !== "headers" && key !== "env")) return value;
    return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, hide(item)]));
  });
  return { text, secrets };
}

/**
 * @param {string} output
 * @returns {Error}
 */
function commandFailure(output) {
  // The user's own file was valid, so this version has settings of a shape unknown here.
  if (/config.{0,20}invalid|invalid config|unknown (command|option)/i.test(output)) {
    return new RunnerError("unsupported-version", output);
  }
  return /embed|fetch failed|api key/i.test(output) ? providerFailure(output) : new Error(output);
}
