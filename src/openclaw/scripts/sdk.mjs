// What the scripts that call OpenClaw's SDK share. Their first argument is OpenClaw's package folder.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

import { guardStateDatabase } from "./state-guard.mjs";

/** @typedef {Record<string, any>} Json OpenClaw ships no types for most of what is used here. */

export const PACKAGE = process.argv[2];
const MANIFEST = path.join(PACKAGE, "package.json");

/**
 * @param {string} name
 * @returns {Promise<Json>}
 */
export function sdkModule(name) {
  return import(pathToFileURL(createRequire(MANIFEST).resolve(`openclaw/plugin-sdk/${name}`)).href);
}

/**
 * Answers each line of JSON on stdin with one line, until stdin closes. A failure is answered with
 * its message as `thrown`, which Rust classifies and never shows.
 * @param {Record<string, (request: Json) => Promise<Json> | Json>} operations
 * @param {{inCopy?: boolean}} [options]
 */
export async function serve(operations, { inCopy } = {}) {
  if (!inCopy && !JSON.parse(readFileSync(MANIFEST, "utf8")).openclaw?.schemaVersions) guardStateDatabase();
  // Dying of the signal would skip the exit handlers, which stop a local embedding server.
  process.on("SIGTERM", () => process.exit(1));
  // Whatever OpenClaw prints must not pass for a reply.
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    const reply = await (async () => operations[request.op](request))().catch((error) => ({ thrown: String(error) }));
    write(`${JSON.stringify(reply, (_, value) => value?.toWellFormed?.() ?? value)}\n`);
  }
  // OpenClaw may keep timers alive.
  process.exit(0);
}
