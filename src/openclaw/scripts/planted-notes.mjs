// Turns planted memories into notes, one file each.

const DAY_MS = 86_400_000;
// OpenClaw boosts a note whose path contains a query word, even a lone digit or letter.
const NAME_SYMBOLS = "+=~@";

/**
 * @param {import("../../runner/scripts/serve.mjs").Planted[]} memories
 * @param {boolean} needsBareDate Whether a note decays only if its path ends in `memory/<date>.md`.
 * @returns {{id: string, path: string, text: string}[]}
 */
export function plantedNotes(memories, needsBareDate) {
  const now = Date.now();
  return memories.map(({ id, text, age_days: ageDays }, position) => {
    // Only a date in its name makes a note decay.
    const name = wordlessName(position);
    if (ageDays == null) return { id, path: `memory/${name}.md`, text };
    const date = isoDate(now - ageDays * DAY_MS);
    return { id, path: needsBareDate ? `memory/${name}/memory/${date}.md` : `memory/${date}-${name}.md`, text };
  });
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
