// The parts of OpenClaw's plugin SDK that the in-process route stands on.

import { Keys } from "./keys.mjs";

const NEEDED = /** @type {const} */ ({
  "memory-host-search": ["getActiveMemorySearchManager"],
  "memory-core-host-engine-foundation": ["resolveMemorySearchConfig", "resolveAgentWorkspaceDir"],
  "memory-core-host-engine-storage": ["listMemoryFiles", "buildFileEntry", "loadSqliteVecExtension"],
  "runtime-config-snapshot": ["setRuntimeConfigSnapshot"],
  "secret-input-runtime": ["resolveConfiguredSecretInputString"],
});

/** @typedef {Record<(typeof NEEDED)[keyof typeof NEEDED][number], Function> & {keys: Keys}} Sdk */

/**
 * OpenClaw calls most of these private, so any release may lack one.
 * @param {import("./install.mjs").Install} install
 * @returns {Promise<Sdk | null>}
 */
export async function loadSdk(install) {
  /** @type {Record<string, any>} */
  const sdk = {};
  for (const [module, names] of Object.entries(NEEDED)) {
    const functions = await install.functions(`/plugin-sdk/${module}`, [...names]);
    if (!functions) return null;
    Object.assign(sdk, functions);
  }
  const resolve = sdk.resolveMemorySearchConfig;
  const ignoresOldKey = resolve(
    {
      agents: { defaults: { memorySearch: { enabled: false, provider: "none" } } },
      memory: { search: { provider: "none" } },
    },
    "main",
  );
  sdk.keys = new Keys(!ignoresOldKey);
  sdk.resolveMemorySearchConfig = (/** @type {unknown[]} */ ...args) => {
    const settings = resolve(...args);
    // Earlier releases search every source that they index.
    return settings && { searchSources: settings.sources, ...settings };
  };
  return /** @type {Sdk} */ (sdk);
}
