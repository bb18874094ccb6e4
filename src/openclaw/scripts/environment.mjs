// The environment that OpenClaw runs in here. The adapter has resolved its paths.
import { existsSync } from "node:fs";
import path from "node:path";

/** As it was at the start, before any move to a scratch folder. */
const USER_STATE_DIR = path.resolve(String(process.env.OPENCLAW_STATE_DIR));

/** Must run before any OpenClaw module is imported. */
export function prepareEnvironment() {
  const { env } = process;
  // Its log file outlives the run, and a provider's error may quote the text sent.
  env.OPENCLAW_LOG_LEVEL = "silent";
  env.OPENCLAW_NO_AUTO_UPDATE = "1";
  // A provider on this machine must not be reached through a proxy on another.
  const bypassed = [env.no_proxy, env.NO_PROXY, "localhost,127.0.0.1,::1,[::1]"].filter(Boolean);
  env.NO_PROXY = env.no_proxy = bypassed.includes("*") ? "*" : bypassed.join(",");
}

/**
 * Some releases stamp the state database whenever they read it, even for the list of plugins. They
 * get it read-only, and their writes are dropped. It holds no token there that might be refreshed.
 */
export function guardStateDatabase() {
  const guarded = path.join(USER_STATE_DIR, "state", "openclaw.sqlite");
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

/** @returns {string} */
export function stateDir() {
  return USER_STATE_DIR;
}

/** @returns {string} */
export function configPath() {
  return path.resolve(String(process.env.OPENCLAW_CONFIG_PATH));
}

/**
 * @param {string} text A path as the user wrote it.
 * @param {string} [base] What a relative path starts from.
 * @returns {string}
 */
export function userPath(text, base = ".") {
  return path.resolve(base, text.trim().replace(/^~(?=$|[\\/])/, () => String(process.env.OPENCLAW_BENCH_USER_HOME)));
}

/**
 * Runs `work` with some variables changed; `undefined` unsets one.
 * @template T
 * @param {Record<string, string | undefined>} changes
 * @param {() => Promise<T>} work
 * @returns {Promise<T>}
 */
export async function withEnvironment(changes, work) {
  const before = Object.fromEntries(Object.keys(changes).map((name) => [name, process.env[name]]));
  setEnvironment(changes);
  try {
    return await work();
  } finally {
    setEnvironment(before);
  }
}

/** @param {Record<string, string | undefined>} changes */
function setEnvironment(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value === undefined) delete process.env[name];
    else process.env[name] = value;
  }
}
