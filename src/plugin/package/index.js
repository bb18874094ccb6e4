// The plugin of openclaw-bench. Unless one of its settings is on, it does nothing in a turn.

import { registerCommand } from "./command.js";
import { memoryHabits } from "./habits.js";
import { registerPassages } from "./passages.js";
import { isOnFor } from "./scope.js";

/** @typedef {import("./scope.js").Switch} Switch */
/** @typedef {{availableTools?: Set<string>, agentId?: string, agentSessionKey?: string}} Prompt */

/**
 * The part of OpenClaw's plugin API that is used here.
 * @typedef {object} Api
 * @property {{keepOldNotes?: Switch, memoryHabits?: Switch, withoutModel?: boolean, folders?: import("./binary.js").Folders}} [pluginConfig]
 * @property {Runtime} runtime
 * @property {(registrar: (host: {program: import("./command.js").Command}) => void, options: object) => void} registerCli
 * @property {(hook: string, handler: (event: any, context: any) => void) => void} on
 * @property {(handler: (event: any, context: any) => Promise<object | undefined>, options: object) => void} registerAgentToolResultMiddleware
 * @property {(builder: (prompt: Prompt) => string[]) => void} registerMemoryPromptSupplement
 */

/**
 * @typedef {object} Runtime
 * @property {string} version
 * @property {{current: () => any}} config
 * @property {{resolveAgentWorkspaceDir: (config: object, agentId: string) => string}} agent
 */

export default {
  id: "openclaw-bench",
  /** @param {Api} api */
  register(api) {
    registerCommand(api);
    const settings = api.pluginConfig ?? {};
    if (settings.keepOldNotes) registerPassages(api);
    if (settings.memoryHabits) {
      api.registerMemoryPromptSupplement(({ availableTools, agentId, agentSessionKey: sessionKey }) =>
        isOnFor(settings.memoryHabits, { agentId, sessionKey }) ? memoryHabits(availableTools) : [],
      );
    }
  },
};
