// The user's OpenClaw package.

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { RunnerError } from "../../runner/scripts/serve.mjs";

const MEMORY_CORE = "dist/extensions/memory-core";

export class Install {
  #resolve;
  /** @type {{file: string, name: string} | undefined} Where the manager gets its workspace lock. */
  #lock;

  /** @param {string} packageDir */
  constructor(packageDir) {
    const manifestPath = path.resolve(packageDir, "package.json");
    let manifest;
    try {
      manifest = JSON.parse(readFileSync(manifestPath, "utf8"));
    } catch (error) {
      throw new RunnerError("library-missing", error);
    }
    this.#resolve = createRequire(manifestPath).resolve;
    /** @type {string} */
    this.version = manifest.version;
    this.launcher = path.resolve(packageDir, "openclaw.mjs");
    /** Those that declare their schemas have the search settings under `memory.search`. */
    this.declaresSchemas = manifest.openclaw?.schemaVersions?.agent !== undefined;

    // These cannot be tried without risk, so they are looked up. Each has a safe way to do without.
    /** @type {(file: string) => string} */
    const text = (file) => {
      const place = path.resolve(packageDir, file);
      return existsSync(place) ? readFileSync(place, "utf8") : "";
    };
    const manager = text(`${MEMORY_CORE}/manager-runtime.js`);
    const [, name, file] = /(\w+) as withMemoryWorkspaceLock\b[^}]*\} from "(\.[^"]+)"/.exec(manager) ?? [];
    if (file) this.#lock = { file: path.resolve(packageDir, MEMORY_CORE, file), name };
    this.opensIndexReadOnly = manager.includes("openMemoryDatabaseReadOnly");
    this.searchesByKeywordsOnRequest = /opts\??\.lexicalOnly/.test(manager);
    this.forksForEachSearch =
      !this.opensIndexReadOnly && text(`${MEMORY_CORE}/memory-search-knn.child.js`) !== "";
    this.canResetIndex = text("docs/cli/memory.md").includes("openclaw memory reset");
  }

  /**
   * OpenClaw's indexer locks the workspace twice for each file, which takes longer than the rest of
   * its work, unless the lock is held already.
   * @param {string} workspace Never the user's.
   * @param {() => Promise<void>} work
   */
  async withWorkspaceLocked(workspace, work) {
    const lock = this.#lock && (await import(pathToFileURL(this.#lock.file).href))[this.#lock.name];
    await (typeof lock === "function" ? lock(workspace, work) : work());
  }

  /**
   * Releases from before the SDK load their manager by a path that their CLI's code shows.
   * @returns {Promise<{get: Function} | undefined>} Its class.
   */
  async managerOfCli() {
    const dist = path.join(path.dirname(this.launcher), "dist");
    const loads = /\{ MemoryIndexManager \} = await import\("\.\/([\w.-]+)"\)(?:\.then\(\(\w+\) => \w+\.(\w+)\))?/;
    const names = existsSync(dist) ? readdirSync(dist) : [];
    for (const name of names.filter((entry) => /^memory-cli-.*\.js$/.test(entry))) {
      const [, file, part] = loads.exec(readFileSync(path.join(dist, name), "utf8")) ?? [];
      if (!file) continue;
      const module = await import(pathToFileURL(path.join(dist, file)).href);
      return (part ? module[part] : module).MemoryIndexManager;
    }
    return undefined;
  }

  /**
   * @param {string} subpath Below the package name, such as `/plugin-sdk/health`.
   * @param {string[]} names The functions needed from it.
   * @returns {Promise<Record<string, Function> | null>} Null if this version lacks any of them.
   */
  async functions(subpath, names) {
    let file;
    try {
      file = this.#resolve(`openclaw${subpath}`);
    } catch {
      return null;
    }
    const module = await import(pathToFileURL(file).href);
    if (!names.every((name) => typeof module[name] === "function")) return null;
    return Object.fromEntries(names.map((name) => [name, module[name]]));
  }
}
