// The parts of OpenClaw's plugin SDK that the in-process route stands on.

const NEEDED = /** @type {const} */ ({
  "memory-host-search": ["getActiveMemorySearchManager"],
  "memory-core-host-engine-foundation": ["resolveMemorySearchConfig", "resolveAgentWorkspaceDir"],
  "memory-core-host-engine-storage": ["listMemoryFiles", "buildFileEntry", "loadSqliteVecExtension"],
  "runtime-config-snapshot": ["setRuntimeConfigSnapshot"],
  "secret-input-runtime": ["resolveConfiguredSecretInputString"],
});

/** @typedef {Record<(typeof NEEDED)[keyof typeof NEEDED][number], Function>} Sdk */

/**
 * OpenClaw calls most of these private, so any release may lack one.
 * @param {import("./install.mjs").Install} install
 * @returns {Promise<Sdk | null>}
 */
export async function loadSdk(install) {
  const sdk = {};
  for (const [module, names] of Object.entries(NEEDED)) {
    const functions = await install.functions(`/plugin-sdk/${module}`, [...names]);
    if (!functions) return null;
    Object.assign(sdk, functions);
  }
  return /** @type {Sdk} */ (sdk);
}
