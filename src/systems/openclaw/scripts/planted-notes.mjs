// Writes planted memories as notes, one file each.

import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";

const DAY_MS = 86_400_000;
// OpenClaw boosts a note whose path contains a query word, even a lone digit or letter.
const NAME_SYMBOLS = "+=~@";

/**
 * @param {string} workspace Whatever it held is removed.
 * @param {import("../../runner/scripts/serve.mjs").Planted[]} memories
 * @returns {Map<string, string>} The id of each memory, by its path in the workspace.
 */
export function plantNotes(workspace, memories) {
  const folder = path.join(workspace, "memory");
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const now = Date.now();
  const ids = new Map();
  for (const [position, { id, text, age_days: ageDays }] of memories.entries()) {
    // Only a date in its name makes a note decay.
    const date = ageDays == null ? "" : `${isoDate(now - ageDays * DAY_MS)}-`;
    const name = `${date}${wordlessName(position)}.md`;
    writeFileSync(path.join(folder, name), text, { mode: 0o600 });
    ids.set(`memory/${name}`, id);
  }
  return ids;
}

/**
 * @param {number} position
 * @returns {string}
 */
function wordlessName(position) {
  const digits = [...position.toString(NAME_SYMBOLS.length)];
  return digits.map((digit) => NAME_SYMBOLS[Number(digit)]).join("");
}

/**
 * @param {number} epochMs
 * @returns {string}
 */
function isoDate(epochMs) {
  return new Date(epochMs).toISOString().slice(0, "YYYY-MM-DD".length);
}
