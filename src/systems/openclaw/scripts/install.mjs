// The user's OpenClaw package.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { RunnerError } from "../../runner/scripts/serve.mjs";

export class Install {
  #resolve;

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
    /** Whether the index lies in the agent's database and not in a file of its own. */
    this.hasAgentDatabase = manifest.openclaw?.schemaVersions?.agent !== undefined;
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
