// The environment that OpenClaw runs in here. The adapter has resolved its paths.
import path from "node:path";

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

/** @returns {string} */
export function stateDir() {
  return path.resolve(String(process.env.OPENCLAW_STATE_DIR));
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
