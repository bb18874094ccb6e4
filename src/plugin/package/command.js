// Makes `openclaw bench ...` run the openclaw-bench binary.

import { spawn } from "node:child_process";
import { realpathSync } from "node:fs";
import { constants } from "node:os";

import { findBinary } from "./installation.js";

/**
 * The part of a Commander command that is used here.
 * @typedef {object} Command
 * @property {(name: string) => Command} command
 * @property {(text: string) => Command} description
 * @property {(enabled: boolean) => Command} helpOption
 * @property {() => Command} allowUnknownOption
 * @property {() => Command} allowExcessArguments
 * @property {(syntax: string) => Command} argument
 * @property {(handler: () => Promise<void>) => Command} action
 */

const COMMAND = "bench";
const DESCRIPTION = "See how much of its notes your agent gets back";
const COULD_NOT_RUN = 3;
// The host acts on these wherever they stand, and hands the outcome down in the environment.
const HOST_SWITCHES = ["--dev", "--no-color"];
const HOST_OPTIONS = ["--profile", "--log-level", "--container"];
const RELAYED_SIGNALS = /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"]);

/**
 * Read from the raw command line, since Commander drops `--` and regroups the rest.
 * @param {string[]} words
 * @returns {string[]} What follows `bench`, less the host's own flags.
 */
function benchArguments(words) {
  const kept = [];
  for (let index = 0; index < words.length; index += 1) {
    const word = words[index];
    if (word === "--") {
      kept.push(...words.slice(index));
      break;
    }
    if (HOST_OPTIONS.includes(word)) index += 1;
    else if (!HOST_SWITCHES.includes(word) && !HOST_OPTIONS.includes(word.split("=")[0])) kept.push(word);
  }
  return kept.slice(kept.indexOf(COMMAND) + 1);
}

/** @returns {Promise<number>} The exit code. */
function runBinary() {
  const words = process.argv.slice(2);
  // The binary then measures this very OpenClaw, even if PATH has another or none.
  const host = JSON.stringify({ node: process.execPath, script: realpathSync(process.argv[1]) });
  const env = { ...process.env, OPENCLAW_BENCH_HOST: host, ...(words.includes("--no-color") && { NO_COLOR: "1" }) };
  const child = spawn(findBinary(), benchArguments(words), { stdio: "inherit", env });
  // Listening also keeps the host alive until the binary has cleaned up.
  const relay = (/** @type {NodeJS.Signals} */ signal) => void child.kill(signal);
  for (const signal of RELAYED_SIGNALS) process.on(signal, relay);

  /** @type {Promise<number>} */
  const ended = new Promise((resolve) => {
    child.on("exit", (code, signal) => resolve(signal ? 128 + constants.signals[signal] : Number(code)));
    child.on("error", (error) => {
      process.stderr.write(
        `Could not start openclaw-bench: ${error.message}\n` +
          "Put it on PATH, or run `openclaw-bench install-plugin` again.\n",
      );
      resolve(COULD_NOT_RUN);
    });
  });
  return ended.finally(() => {
    for (const signal of RELAYED_SIGNALS) process.off(signal, relay);
  });
}

/** @param {{program: Command}} host */
function addCommand({ program }) {
  program
    .command(COMMAND)
    .description(DESCRIPTION)
    .helpOption(false)
    .allowUnknownOption()
    .allowExcessArguments()
    .argument("[arguments...]")
    .action(async () => {
      process.exitCode = await runBinary();
    });
}

/** @param {import("./index.js").Api} api */
export function registerCommand(api) {
  // `machineOutput` keeps the host's banner and logs off stdout.
  const descriptor = { name: COMMAND, description: DESCRIPTION, hasSubcommands: true };
  api.registerCli(addCommand, {
    commands: [COMMAND],
    descriptors: [{ ...descriptor, machineOutput: () => true }],
  });
}
