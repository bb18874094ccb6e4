// Calls the agent's own chat model through OpenClaw's SDK, for agent_model.rs. Requests and replies
// have the shape of OpenAI's chat API, whatever the provider speaks.

import { sdkModule, serve } from "./sdk.mjs";

/** @typedef {import("./sdk.mjs").Json} Json */
/** @typedef {{sdk: Json, cfg: Json, model: Json, auth: unknown}} Prepared */

/** @type {Prepared} */
let prepared;
/** @type {Json[]} The outcome of each request, by its ticket. Empty while it is under way. */
const outcomes = [];

/**
 * @param {Json} request
 * @returns {Promise<Json>}
 */
async function prepare({ agentId }) {
  const sdk = await sdkModule("simple-completion-runtime");
  // An observed read records the file's health in the owner's state database.
  const { valid, config: cfg } = await (await sdkModule("health")).readConfigFileSnapshot({ observe: false });
  if (!valid) return { refusal: "bad-config" };
  const { error, model, auth } = await sdk.prepareSimpleCompletionModelForAgent({ cfg, agentId });
  if (error) return { refusal: "no-model" };
  prepared = { sdk, cfg, model, auth };
  return describe(prepared);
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

await serve({
  prepare,
  begin({ body, seconds }) {
    const ticket = outcomes.push({}) - 1;
    void complete(prepared, body, seconds)
      .catch(() => ({ refusal: "failed" }))
      .then((outcome) => (outcomes[ticket] = outcome));
    return { ticket };
  },
  collect: ({ ticket }) => outcomes[ticket],
});
