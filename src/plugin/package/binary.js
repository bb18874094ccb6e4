// Finds the openclaw-bench binary, and runs it for a person. A gateway does not have the environment of the owner's shell.

import { spawn } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";

const PLATFORM_PACKAGE = `openclaw-bench-${process.platform}-${process.arch}`;
const COULD_NOT_RUN = 3;
const RELAYED_SIGNALS = /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"]);

/** @typedef {{cacheHome?: string, models?: string}} Folders */

/** @returns {Folders & {path?: string}} What the binary wrote when it unpacked this plugin. */
export function installation() {
  try {
    return JSON.parse(readFileSync(new URL("binary.json", import.meta.url), "utf8"));
  } catch {
    // A plugin from npm has no such file.
    return {};
  }
}

/** @returns {string} The binary that unpacked this plugin, or else the one that npm installed with it. */
export function findBinary() {
  const { path } = installation();
  if (path) return existsSync(path) ? path : "openclaw-bench";
  return createRequire(import.meta.url).resolve(`${PLATFORM_PACKAGE}/openclaw-bench${process.platform === "win32" ? ".exe" : ""}`);
}

/**
 * @param {string[]} words
 * @param {Record<string, string>} variables
 * @returns {Promise<number>} The exit code.
 */
export async function runBinary(words, variables) {
  /** @type {import("node:child_process").ChildProcess | undefined} */
  let child;
  // Listening also keeps this process alive until the binary has cleaned up.
  const relay = (/** @type {NodeJS.Signals} */ signal) => void child?.kill(signal);
  for (const signal of RELAYED_SIGNALS) process.on(signal, relay);
  try {
    return await new Promise((resolve, reject) => {
      child = spawn(findBinary(), words, { stdio: "inherit", env: { ...process.env, ...variables } });
      child.on("error", reject).on("exit", (code, signal) => resolve(signal ? 128 + constants.signals[signal] : Number(code)));
    });
  } catch (error) {
    const remedy = installation().path
      ? "Put it on PATH, or run `openclaw-bench install-plugin` again."
      : `Install it again without omitting optional packages. If npm has no ${PLATFORM_PACKAGE} for this system, build it with Rust.`;
    process.stderr.write(`Could not start openclaw-bench (${/** @type {NodeJS.ErrnoException} */ (error).code}). ${remedy}\n`);
    return COULD_NOT_RUN;
  } finally {
    for (const signal of RELAYED_SIGNALS) process.off(signal, relay);
  }
}
