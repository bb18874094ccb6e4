// Calls the agent's own chat model through OpenClaw's SDK, for agent_model.rs. Requests and replies
// have the shape of OpenAI's chat API, whatever the provider speaks.

import { createInterface } from "node:readline";
import { RunnerError } from "../../runner/scripts/serve.mjs";
import { chooseAgent, readConfig } from "./config.mjs";
import { prepareEnvironment } from "./environment.mjs";
import { Install } from "./install.mjs";

/** @typedef {Record<string, any>} Json */
/** @typedef {{sdk: Record<string, Function>, cfg: Json, model: Json, auth: unknown}} Prepared */

/**
 * @param {{packageDir: string, agent: string | null, workDir: string}} options
 * @returns {Promise<Prepared>}
 */
async function prepare(options) {
  prepareEnvironment();
  const install = new Install(options.packageDir);
  const sdk = await install.functions("/plugin-sdk/simple-completion-runtime", [
    "prepareSimpleCompletionModelForAgent",
    "completeWithPreparedSimpleCompletionModel",
    "extractAssistantText",
  ]);
  if (!sdk) throw new RunnerError("unsupported-version");
  const cfg = await readConfig(install, options.workDir);
  const agentId = chooseAgent(cfg, options.agent).id;
  const { error, model, auth } = await sdk.prepareSimpleCompletionModelForAgent({ cfg, agentId });
  if (error) throw new RunnerError("no-model", error);
  return { sdk, cfg, model, auth };
}

/**
 * @param {Prepared} prepared
 * @returns {Json}
 */
function describe({ cfg, model }) {
  const { provider, id, baseUrl, cost } = model;
  const prices = [cost?.input, cost?.output];
  return {
    provider,
    id,
    address: baseUrl,
    proxied: Boolean(cfg.models?.providers?.[provider]?.request?.proxy),
    prices: prices.every(Number.isFinite) ? prices : null,
  };
}

/**
 * @param {Prepared} prepared
 * @param {Json} body
 * @param {number} seconds
 * @returns {Promise<Json>} A status with a body, or a failure.
 */
async function complete({ sdk, cfg, model, auth }, body, seconds) {
  const [system, user] = body.messages;
  const signal = AbortSignal.timeout(seconds * 1000);
  const maxTokens = body.max_tokens ?? body.max_completion_tokens;
  const reply = await sdk.completeWithPreparedSimpleCompletionModel({
    model,
    auth,
    cfg,
    context: { systemPrompt: system.content, messages: [{ ...user, timestamp: Date.now() }] },
    options: { maxTokens, temperature: body.temperature, signal },
  });
  if (signal.aborted) return { failure: "timeout" };
  if (reply.stopReason === "error") return refusal(reply);
  const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0 } = reply.usage ?? {};
  const usage = { prompt_tokens: input + cacheRead + cacheWrite, completion_tokens: output };
  const message = { content: sdk.extractAssistantText(reply) };
  const choices = [{ message, finish_reason: reply.stopReason }];
  return { status: 200, body: { model: reply.model, choices, usage: output ? usage : null } };
}

/**
 * The SDK does not throw for an HTTP error, and tells its status only in words.
 * @param {Json} reply
 * @returns {Json}
 */
function refusal({ errorMessage: message = "", errorCode: code, errorType: type }) {
  const status = /^\D{0,40}\b([345]\d\d)\b/.exec(message)?.[1];
  if (!status) return { failure: "unreachable" };
  return { status: Number(status), body: { error: { message, code, type } } };
}

/**
 * @param {unknown} error
 * @returns {Json}
 */
function failed(error) {
  // For someone who runs the script by hand: the bench discards stderr.
  console.error(error);
  return { error: error instanceof RunnerError ? error.code : "failed" };
}

/** @type {Json[]} The outcome of each request, by its ticket. Empty while it is under way. */
const outcomes = [];
/** @type {Promise<Prepared> | undefined} */
let preparing;

/**
 * @param {Json} request
 * @returns {Promise<Json>}
 */
async function answer({ op, body, seconds, ticket }) {
  const prepared = await (preparing ??= prepare(JSON.parse(process.argv[2])));
  if (op === "describe") return describe(prepared);
  if (op === "collect") return outcomes[ticket];
  const next = outcomes.push({}) - 1;
  void complete(prepared, body, seconds)
    .catch(failed)
    .then((outcome) => (outcomes[next] = outcome));
  return { ticket: next };
}

// Whatever OpenClaw prints must not pass for a reply.
const write = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
for await (const line of createInterface({ input: process.stdin })) {
  write(`${JSON.stringify(await answer(JSON.parse(line)).catch(failed))}\n`);
}
// OpenClaw may keep timers alive.
process.exit(0);
