// Where the binary and its folders are. A gateway does not have the environment of the owner's shell.

import { existsSync, readFileSync } from "node:fs";

/** @returns {{path?: string, cacheHome?: string, models?: string}} What the binary wrote when it unpacked this plugin. */
export function installation() {
  try {
    return JSON.parse(readFileSync(new URL("binary.json", import.meta.url), "utf8"));
  } catch {
    // A plugin that was installed in another way has no such file.
    return {};
  }
}

/** @returns {string} The binary that unpacked this plugin, or else the one on PATH. */
export function findBinary() {
  const { path } = installation();
  return path && existsSync(path) ? path : "openclaw-bench";
}
