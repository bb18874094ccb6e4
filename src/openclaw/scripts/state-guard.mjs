// Keeps a script that reads the owner's real state from writing to it.
import { existsSync } from "node:fs";
import path from "node:path";

/**
 * Some releases stamp the state database on every read, even of the list of plugins. They get the
 * database read-only, and their writes are dropped. In those releases it holds no login to refresh.
 */
export function guardStateDatabase() {
  const guarded = path.resolve(String(process.env.OPENCLAW_STATE_DIR), "state", "openclaw.sqlite");
  const sqlite = process.getBuiltinModule("node:sqlite");
  if (!sqlite || !existsSync(guarded)) return;
  /** @type {<T>(write: () => T, instead: T) => T} */
  const orDropped = (write, instead) => {
    try {
      return write();
    } catch (error) {
      if (/readonly database/.test(String(error))) return instead;
      throw error;
    }
  };
  class Guarded extends sqlite.DatabaseSync {
    /**
     * @param {string} file
     * @param {object} [options]
     */
    constructor(file, options = {}) {
      const isGuarded = path.resolve(String(file)) === guarded;
      super(file, isGuarded ? { ...options, readOnly: true } : options);
      if (!isGuarded) return;
      const [exec, prepare] = [this.exec.bind(this), this.prepare.bind(this)];
      this.exec = (/** @type {string} */ sql) =>
        orDropped(() => exec(sql.replace(/^BEGIN IMMEDIATE/, "BEGIN")), undefined);
      this.prepare = (/** @type {string} */ sql) => {
        const statement = prepare(sql);
        const run = statement.run.bind(statement);
        const nothing = { changes: 0, lastInsertRowid: 0 };
        statement.run = (/** @type {any[]} */ ...values) => orDropped(() => run(...values), nothing);
        return statement;
      };
    }
  }
  Object.assign(sqlite, { DatabaseSync: Guarded });
}
