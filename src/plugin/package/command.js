// Makes `openclaw bench ...` run the openclaw-bench binary.

import { realpathSync } from "node:fs";

import { runBinary } from "./binary.js";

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
// The host acts on these wherever they stand, and hands the outcome down in the environment.
const HOST_SWITCHES = ["--dev", "--no-color"];
const HOST_OPTIONS = ["--profile", "--log-level", "--container"];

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

/** @param {string[]} words */
function variables(words) {
  // OpenClaw allows only letters, digits, `_` and `-` in a profile's name.
  const profile = process.env.OPENCLAW_PROFILE;
  return {
    // The binary then measures this very OpenClaw, even if PATH has another or none.
    OPENCLAW_BENCH_HOST: JSON.stringify({ node: process.execPath, script: realpathSync(process.argv[1]) }),
    OPENCLAW_BENCH_COMMAND: `openclaw ${profile && profile !== "default" ? `--profile ${profile} ` : ""}${COMMAND}`,
    ...(words.includes("--no-color") && { NO_COLOR: "1" }),
  };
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
      const words = process.argv.slice(2);
      process.exitCode = await runBinary(benchArguments(words), variables(words));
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
