// The ways of searching that are compared: as configured, and with one part switched off.

/** @typedef {import("./config.mjs").Config} Config */
/**
 * @typedef {object} Arm
 * @property {(settings: Config) => boolean} applies Whether it changes anything under these settings.
 * @property {Config} query Changes to the settings under `query`.
 * @property {Config} [options] Options of the search call, which only the SDK takes.
 */

/** @type {(settings: Config) => boolean} */
const isHybrid = ({ provider, query }) => provider !== "none" && query.hybrid.enabled;

/** @type {Record<string, Arm>} */
const ARMS = {
  configured: { applies: () => true, query: {} },
  "no-decay": {
    applies: ({ query }) => query.hybrid.temporalDecay?.enabled,
    query: { hybrid: { temporalDecay: { enabled: false } } },
  },
  "no-mmr": {
    applies: (settings) => isHybrid(settings) && settings.query.hybrid.mmr?.enabled,
    query: { hybrid: { mmr: { enabled: false } } },
  },
  "no-threshold": { applies: ({ query }) => query.minScore > 0, query: { minScore: 0 } },
  "vector-only": { applies: isHybrid, query: { hybrid: { enabled: false } } },
  "keyword-only": { applies: isHybrid, query: {}, options: { lexicalOnly: true } },
};

/**
 * @param {Config} settings With every default filled in.
 * @returns {Map<string, Arm>}
 */
export function armsFor(settings) {
  return new Map(Object.entries(ARMS).filter(([, arm]) => arm.applies(settings)));
}
