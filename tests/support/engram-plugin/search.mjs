// A stand-in for ENGRAM's `engram.search`: its parameters, reply and clipping, but not its ranking.

import { readFileSync } from "node:fs";
import { homedir } from "node:os";

const CLIP = 4000;

export function search({ query, sessionKey, limit }) {
  if (query === "poison") throw new Error("MARKER");
  const lines = readFileSync(`${homedir()}/.openclaw/engram/events/${sessionKey}.jsonl`, "utf8");
  const words = query.toLowerCase().split(" ").filter((word) => word.length > 3);
  const results = lines
    .split("\n")
    .filter((line) => line.endsWith("}"))
    .map((line) => JSON.parse(line))
    .filter((event) => words.some((word) => event.content.toLowerCase().includes(word)))
    .map((event) => ({ ...event, content: event.content.slice(0, CLIP), score: 1 }));
  return { results: results.slice(0, limit), totalTokens: 0, truncated: results.length > limit };
}

/** Stands in for the gateway and its client too, where a test needs no real one. */
export async function callGatewayFromCli(method, _options, params) {
  if (method !== "engram.search") throw new Error(`unknown method: ${method}`);
  return search(params);
}

export default {
  id: "tinkerclaw-total-recall",
  register(api) {
    api.registerGatewayMethod("engram.search", ({ params, respond }) => {
      respond(true, search(params));
    });
  },
};
