#!/usr/bin/env node
// The command of the npm package, for `npx openclaw-bench` and `npm install --global`.

import { runBinary } from "./binary.js";

const command = process.env.npm_command === "exec" ? "npx openclaw-bench" : "openclaw-bench";
process.exitCode = await runBinary(process.argv.slice(2), { OPENCLAW_BENCH_COMMAND: command });
