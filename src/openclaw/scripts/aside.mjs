// Opens OpenClaw's manager on a state folder of our own, with the user's provider.
import { mkdirSync, realpathSync } from "node:fs";
import path from "node:path";

import { stateDir, withEnvironment } from "./environment.mjs";
import { copyIndexInto, EVERYTHING } from "./index-copy.mjs";
import { connectProvider, openManager } from "./manager.mjs";

/** @typedef {import("./config.mjs").Config} Config */
/** @typedef {import("./manager.mjs").Manager} Manager */

export class Aside {
  #sdk;
  #agentId;

  /**
   * @param {import("./sdk.mjs").Sdk} sdk
   * @param {string} agentId
   * @param {string} folder
   */
  constructor(sdk, agentId, folder) {
    this.#sdk = sdk;
    this.#agentId = agentId;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.folder = realpathSync(folder);
  }

  /** From here on, OpenClaw sees this folder as its state folder. Nothing else moves the index. */
  enter() {
    process.env.OPENCLAW_STATE_DIR = this.folder;
  }

  /**
   * @param {Config} config
   * @param {string} workspace
   * @param {Config} [search] Changes to the search settings.
   * @returns {Config} With the agent's own files in this folder.
   */
  moved(config, workspace, search = {}) {
    const agentDir = path.join(this.folder, "agents", this.#agentId, "agent");
    const session = { ...config.session };
    delete session.store;
    const moved = this.#sdk.keys.withAgent(config, this.#agentId, search, { agentDir, workspace });
    return { ...moved, session };
  }

  /**
   * @param {Config} cfg As `moved` gives it.
   * @param {"status" | "cli"} purpose
   * @returns {Promise<Manager>} Not connected yet.
   */
  open(cfg, purpose) {
    return withEnvironment({ OPENCLAW_STATE_DIR: this.folder }, () => {
      const { databasePath } = this.#sdk.resolveMemorySearchConfig(cfg, this.#agentId).store;
      if (!databasePath.startsWith(this.folder + path.sep)) {
        throw new Error("the index did not move to the scratch folder");
      }
      return openManager(this.#sdk, { cfg, agentId: this.#agentId, purpose });
    });
  }

  /**
   * Auth profiles and provider plugins lie in the user's state folder. The manager's index is
   * fixed by now, so it may look there while it connects, and no key needs copying.
   * @param {Manager} manager It is closed if this fails.
   * @param {Config} userConfig
   * @returns {Promise<Manager>}
   */
  async connect(manager, userConfig) {
    const { cfg } = manager;
    manager.cfg = userConfig;
    try {
      await withEnvironment({ OPENCLAW_STATE_DIR: stateDir() }, () => connectProvider(manager));
    } catch (error) {
      await manager.close();
      throw error;
    }
    manager.cfg = cfg;
    return manager;
  }

  /**
   * For releases that write to any index that they open. Only the memory tables are copied.
   * @param {Config} config
   * @param {string} workspace The real one, on whose paths and times the ranking depends.
   * @param {import("./memory-index.mjs").MemoryIndex} userIndex
   * @returns {Promise<Manager>} Connected.
   */
  async openCopy(config, workspace, userIndex) {
    this.enter();
    const cfg = this.moved(config, workspace);
    // A missing key comes first: without one, these releases may be unable to index at all.
    const empty = await this.connect(await this.open(cfg, "status"), config);
    try {
      await empty.ensureVectorReady(userIndex.meta().vectorDims);
    } finally {
      await empty.close();
    }
    await this.copy(userIndex, empty.settings, EVERYTHING);
    return this.connect(await this.open(cfg, "status"), config);
  }

  /**
   * @param {import("./memory-index.mjs").MemoryIndex} userIndex
   * @param {Config} settings Those of the index in this folder.
   * @param {import("./index-copy.mjs").Rows} rows
   */
  async copy(userIndex, { store }, rows) {
    const prepare = async (/** @type {unknown} */ db) => {
      const { extensionPath } = store.vector;
      const loaded = await this.#sdk.loadSqliteVecExtension({ db, extensionPath });
      if (!loaded.ok) throw new Error("sqlite-vec did not load", { cause: loaded.error });
    };
    await copyIndexInto(userIndex, store.databasePath, rows, prepare);
  }
}
