// Loads the Memrok plugin outside OpenClaw. No watcher, timer or model is started.

import { readFileSync } from "node:fs";
import nodeModule from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { RunnerError } from "../../../runner/scripts/serve.mjs";
import { EXPOSE_QUERY } from "./expose-injector.mjs";

/** @typedef {{key: string, value: string, updated_at?: string}} GraphNode */
/** @typedef {{items: (GraphNode & import("./noise.mjs").Evidence & {score: number})[]}} WorkingSet */

/**
 * @typedef {object} Store
 * @property {(filter: {active: boolean}) => GraphNode[]} queryNodes
 * @property {(pass: {pass_id: string, source: string, mutations: object[]}) => unknown} applyPass
 * @property {(mark: object) => unknown} upsertNodeHygiene
 * @property {() => void} close
 */

/**
 * @typedef {object} Injector
 * @property {(context: {recentMessages: string}) => WorkingSet} selectWorkingSet
 * @property {(selected: WorkingSet) => {text: string}} renderWorkingSet
 * @property {() => Record<string, number>} getWeights
 * @property {(signal: string, weight: number) => void} setWeight
 */

/** @typedef {{store: Store, injector: Injector}} Graph */

const INJECTOR_METHODS = /** @type {const} */ (["selectWorkingSet", "renderWorkingSet", "getWeights", "setWeight"]);

export class Plugin {
  #entry;
  #register;
  #options;
  /** @type {((store: Store, options: unknown) => Injector) | undefined} */
  #createInjector;

  /**
   * @param {import("./runner.mjs").Options} options
   * @returns {Promise<Plugin>}
   */
  static async load(options) {
    const entry = pathToFileURL(path.resolve(options.pluginDir, "dist", "index.js")).href;
    let manifest, module;
    try {
      manifest = JSON.parse(readFileSync(path.join(options.pluginDir, "package.json"), "utf8"));
      module = await import(entry);
    } catch (error) {
      throw new RunnerError("library-missing", error);
    }
    if (typeof module.createPluginRegistration !== "function") {
      throw new RunnerError("unsupported-version");
    }
    return new Plugin(entry, manifest.version, module.createPluginRegistration, options);
  }

  /**
   * @param {string} entry
   * @param {string} version
   * @param {(api: object) => Graph} register
   * @param {import("./runner.mjs").Options} options
   */
  constructor(entry, version, register, options) {
    this.#entry = entry;
    this.version = version;
    this.#register = register;
    this.#options = options;
  }

  /**
   * @param {string} dbPath Never the user's own file: the plugin writes to it and beside it.
   * @returns {Graph}
   */
  open(dbPath) {
    const { pluginConfig, workDir } = this.#options;
    let graph;
    try {
      graph = this.#register({
        pluginConfig: { ...pluginConfig, dbPath, watchPaths: [workDir] },
        logger: console,
        registerContextEngine() {},
        registerService() {},
      });
    } catch (error) {
      throw isAddonFailure(error) ? new RunnerError("library-missing", error) : error;
    }
    if (!INJECTOR_METHODS.every((name) => typeof graph.injector[name] === "function")) {
      graph.store.close();
      throw new RunnerError("unsupported-version");
    }
    return graph;
  }

  /**
   * Opens a store under a fixture's injector options, most of which the plugin's settings lack.
   * @param {string} dbPath
   * @param {unknown} injectorOptions
   * @returns {Promise<Graph>}
   */
  async openWith(dbPath, injectorOptions) {
    if (!this.#createInjector) {
      nodeModule.register("./expose-injector.mjs", import.meta.url);
      this.#createInjector = (await import(this.#entry + EXPOSE_QUERY)).exposedCreateInjector;
    }
    if (!this.#createInjector) throw new RunnerError("unsupported-version");
    const { store } = this.open(dbPath);
    return { store, injector: this.#createInjector(store, injectorOptions) };
  }
}

/**
 * @param {unknown} error
 * @returns {boolean} Whether the plugin's SQLite addon was never built, or built for another Node.
 */
function isAddonFailure(error) {
  const { code, message = "" } = /** @type {Partial<NodeJS.ErrnoException>} */ (error);
  return code === "ERR_DLOPEN_FAILED" || /NODE_MODULE_VERSION|bindings file/.test(message);
}
