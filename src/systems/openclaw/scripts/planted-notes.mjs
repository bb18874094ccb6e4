// Turns planted memories into notes, one file each.

const DAY_MS = 86_400_000;
// OpenClaw boosts a note whose path contains a query word, even a lone digit or letter.
const NAME_SYMBOLS = "+=~@";

/**
 * @param {import("../../runner/scripts/serve.mjs").Planted[]} memories
 * @returns {{id: string, path: string, text: string}[]}
 */
export function plantedNotes(memories) {
  const now = Date.now();
  return memories.map(({ id, text, age_days: ageDays }, position) => {
    // Only a date in its name makes a note decay.
    const date = ageDays == null ? "" : `${isoDate(now - ageDays * DAY_MS)}-`;
    return { id, path: `memory/${date}${wordlessName(position)}.md`, text };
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
