// Measures stock OpenClaw: in process where its SDK allows that, otherwise through its CLI.

import { serve } from "../../runner/scripts/serve.mjs";
import { prepareEnvironment } from "./environment.mjs";
import { Install } from "./install.mjs";

/** @typedef {{packageDir: string, agent: string | null, workDir: string}} Options */

await serve(async (/** @type {Options} */ options) => {
  prepareEnvironment();
  const install = new Install(options.packageDir);
  // Imported late so that a Node without node:sqlite still gives a protocol error.
  const { openSdkRoute } = await import("./sdk-route.mjs");
  const { openCliRoute } = await import("./cli-route.mjs");
  const forceCli = process.env.OPENCLAW_BENCH_OPENCLAW_ROUTE === "cli";
  const inProcess = forceCli ? null : await openSdkRoute(install, options);
  return inProcess ?? openCliRoute(install, options, forceCli);
});
