// Where OpenClaw keeps its state, and the environment that it runs in here.

import { existsSync } from "node:fs";
import { homedir } from "node:os";
import path from "node:path";
import { RunnerError } from "../../runner/scripts/serve.mjs";

const PROFILE_NAME = /^[a-z0-9][a-z0-9_-]{0,63}$/i;

/** Must run before any OpenClaw module is imported. */
export function prepareEnvironment() {
  const { env } = process;
  const profile = env.OPENCLAW_PROFILE?.trim();
  // Only OpenClaw's command line turns a profile into a state folder; its SDK does not.
  if (profile && profile.toLowerCase() !== "default" && !env.OPENCLAW_STATE_DIR?.trim()) {
    if (!PROFILE_NAME.test(profile)) throw new RunnerError("bad-config");
    env.OPENCLAW_STATE_DIR = path.join(home(), `.openclaw-${profile}`);
  }
  // Its log file outlives the run, and a provider's error may quote the text sent.
  env.OPENCLAW_LOG_LEVEL = "silent";
  env.OPENCLAW_NO_AUTO_UPDATE = "1";
  // A provider on this machine must not be reached through a proxy on another.
  const bypassed = [env.no_proxy, env.NO_PROXY, "localhost,127.0.0.1,::1,[::1]"].filter(Boolean);
  env.NO_PROXY = env.no_proxy = bypassed.includes("*") ? "*" : bypassed.join(",");
}

/** @returns {string} */
export function stateDir() {
  const chosen = process.env.OPENCLAW_STATE_DIR?.trim();
  if (chosen) return userPath(chosen);
  const usual = path.join(home(), ".openclaw");
  const former = path.join(home(), ".clawdbot");
  return !existsSync(usual) && existsSync(former) ? former : usual;
}

/** @returns {string} */
export function configPath() {
  const chosen = process.env.OPENCLAW_CONFIG_PATH?.trim();
  if (chosen) return userPath(chosen);
  const candidates = ["openclaw.json", "clawdbot.json"].map((name) => path.join(stateDir(), name));
  return candidates.find(existsSync) ?? candidates[0];
}

/**
 * @param {string} text A path as the user wrote it.
 * @param {string} [base] What a relative path starts from.
 * @returns {string}
 */
export function userPath(text, base = ".") {
  return path.resolve(base, expandTilde(text.trim(), home()));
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

/** @returns {string} */
function home() {
  const chosen = process.env.OPENCLAW_HOME?.trim();
  return chosen ? path.resolve(expandTilde(chosen, homedir())) : homedir();
}

/**
 * @param {string} text
 * @param {string} folder
 * @returns {string}
 */
function expandTilde(text, folder) {
  return text.replace(/^~(?=$|[\\/])/, () => folder);
}
