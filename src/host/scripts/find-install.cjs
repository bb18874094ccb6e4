// Preloaded into `openclaw --version` to learn which Node and which script that command starts,
// whatever wraps it. It must load on a Node that is too old for OpenClaw.

const { readFileSync, realpathSync, writeSync } = require("node:fs");
const { dirname, join } = require("node:path");

/**
 * @param {string} folder
 * @returns {{engines?: {node?: string}} | undefined} The manifest of the OpenClaw that holds it.
 */
function manifestAbove(folder) {
  try {
    const manifest = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    if (manifest.name === "openclaw") return manifest;
  } catch {
    // Most folders have none.
  }
  return dirname(folder) === folder ? undefined : manifestAbove(dirname(folder));
}

/**
 * @param {string} bound Such as `>=24.16.0` or `<25`. Any other form is taken to hold.
 * @returns {boolean}
 */
function holds(bound) {
  const [, sign, version] = /^(>=|<)(\d[\d.]*)$/.exec(bound) || [];
  if (!sign) return true;
  const isOlder = process.versions.node.localeCompare(version, "en", { numeric: true }) < 0;
  return isOlder === (sign === "<");
}

const script = process.argv[1] && realpathSync(process.argv[1]);
const manifest = script && manifestAbove(dirname(script));
if (manifest) {
  const needs = (manifest.engines && manifest.engines.node) || "";
  const suits = needs.split("||").some((range) => range.trim().split(/\s+/).every(holds));
  const found = suits ? { node: process.execPath, script } : { has: process.versions.node, needs };
  writeSync(1, `\n${JSON.stringify(found)}\n`);
  // On another Node, OpenClaw's launcher looks for one that suits, and this runs again there.
  if (suits) process.exit(0);
}
