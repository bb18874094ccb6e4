// A scratch workspace. It lies under a root of its own at the real one's path, so that every note
// keeps its path from the workspace, on which OpenClaw's ranking depends.
import { mkdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import path from "node:path";

/** @typedef {{text: string, modified?: Date}} NoteFile */

export class Mirror {
  #root;
  /** @type {Map<string, NoteFile>} */
  #files = new Map();

  /**
   * @param {string} root
   * @param {string} realWorkspace
   */
  constructor(root, realWorkspace) {
    this.#root = root;
    this.workspace = path.join(root, realWorkspace.replace(/^(\w):/, "$1"));
    mkdirSync(path.join(this.workspace, "memory"), { recursive: true, mode: 0o700 });
  }

  /**
   * Makes these the only files.
   * @param {Map<string, NoteFile>} files By their paths from the workspace.
   * @returns {{written: string[], gone: string[]}} What had to change.
   */
  hold(files) {
    const gone = [...this.#files.keys()].filter((name) => !files.has(name));
    const changed = [...files].filter(([name, { text }]) => this.#files.get(name)?.text !== text);
    for (const name of gone) rmSync(this.#place(name));
    for (const [name, { text, modified }] of changed) {
      const file = this.#place(name);
      mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
      writeFileSync(file, text, { mode: 0o600 });
      // A note outside memory/ fades by its file's time.
      if (modified) utimesSync(file, modified, modified);
    }
    this.#files = files;
    return { written: changed.map(([name]) => name), gone };
  }

  /** @param {string} name */
  #place(name) {
    const file = path.resolve(this.workspace, name);
    if (!file.startsWith(this.#root + path.sep)) throw new Error("a note lies outside the scratch folder");
    return file;
  }
}
