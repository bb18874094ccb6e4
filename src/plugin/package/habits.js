// The lines that `memory-habits` adds to the system prompt.

const WRITING = [
  "You keep only what you write down. When the user asks you to remember something, or mentions a lasting fact, " +
    "decision, preference or date, append it to today's memory/YYYY-MM-DD.md before you reply. " +
    "Never say that you will remember what you have not written.",
  "Write each fact as one line that names its subject. When a fact changes, name the old value and the new one, " +
    "and correct MEMORY.md if it holds the old one. When asked to forget something, delete it from the notes.",
];
const SEARCHING =
  "Before you say that you do not know, or ask for something that the user may have told you before, run memory_search. " +
  "If that finds nothing, search once more in other words. Where notes disagree, trust the newest.";

/**
 * @param {Set<string>} [availableTools]
 * @returns {string[]}
 */
export function memoryHabits(availableTools) {
  const canSearch = availableTools?.has("memory_search") ?? true;
  return ["## Memory Habits", ...WRITING, ...(canSearch ? [SEARCHING] : []), ""];
}
