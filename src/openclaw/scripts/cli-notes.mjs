// Lists the notes that OpenClaw would index, without asking it: its CLI might start indexing.

import { createHash } from "node:crypto";
import { lstatSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { userPath } from "./environment.mjs";

/**
 * @param {import("./cli-settings.mjs").CliSettings} settings
 * @returns {Map<string, string>} The hash of each note, by its path from the workspace.
 */
export function notesOnDisk({ workspace, search, legacy }) {
  const rootNames = ["MEMORY.md", legacy ? "memory.md" : "USER.md", "memory"];
  // Matching against the listing keeps one file from counting twice where case is ignored.
  const present = lstatSync(workspace, { throwIfNoEntry: false }) ? readdirSync(workspace) : [];
  const files = rootNames
    .filter((name) => present.includes(name))
    .flatMap((name) => markdownUnder(path.join(workspace, name)));
  for (const extra of search.extraPaths) {
    const root = userPath(extra.path ?? extra, workspace);
    /** @type {(file: string) => boolean} */
    const wanted = (file) => !extra.pattern || path.matchesGlob(path.relative(root, file), extra.pattern);
    files.push(...markdownUnder(root).filter(wanted));
  }
  return new Map(
    files.map((file) => [
      path.relative(workspace, file).replaceAll(path.sep, "/"),
      createHash("sha256").update(readFileSync(file, "utf8")).digest("hex"),
    ]),
  );
}

/**
 * @param {string} entry
 * @returns {string[]} Like OpenClaw, it follows no symbolic link.
 */
function markdownUnder(entry) {
  const kind = lstatSync(entry, { throwIfNoEntry: false });
  if (kind?.isDirectory()) {
    return readdirSync(entry).flatMap((name) => markdownUnder(path.join(entry, name)));
  }
  return kind?.isFile() && entry.endsWith(".md") ? [entry] : [];
}
