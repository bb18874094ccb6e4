// The rules by which Memrok's fixture runner calls a selected node noise, though the fixture does
// not list it as unwanted. The plugin's bundle does not include that runner.

/**
 * @typedef {object} Evidence What Memrok tells about a node that it selected.
 * @property {string} key
 * @property {string | null} [domain]
 * @property {boolean | null} [domainMatch]
 * @property {number} semanticScore
 * @property {number} queryCoverage
 * @property {number} keyTokenCoverage
 * @property {string[]} [matchedAnchorIds]
 * @property {{broadBioPenalty: number, genericMetaPenalty: number}} [scoreAdjustments]
 */

const LAYERS = ["user", "agent", "collaboration", "collab"];

/**
 * @param {Evidence} node
 * @param {string[]} expectedKeys
 * @returns {boolean}
 */
export function isNoise(node, expectedKeys) {
  const { broadBioPenalty = 0, genericMetaPenalty = 0 } = node.scoreAdjustments ?? {};
  const isBroad = Math.max(broadBioPenalty, genericMetaPenalty) >= 0.08;

  const isGrounded = node.keyTokenCoverage > 0 || node.matchedAnchorIds?.length || node.domainMatch;
  const onlyResembles = node.semanticScore >= 0.3 && node.queryCoverage < 0.12 && !isGrounded;

  const expectedDomains = expectedKeys.map(domainOf).filter(Boolean);
  const domain = node.domain ?? domainOf(node.key);
  const isElsewhere = expectedDomains.length > 0 && domain !== null && !expectedDomains.includes(domain);

  return isBroad || onlyResembles || (isElsewhere && node.queryCoverage < 0.18);
}

/**
 * @param {string} key
 * @returns {string | null}
 */
function domainOf(key) {
  const [first, second] = key.toLowerCase().split(/[/.]/).filter(Boolean);
  if (!second) return null;
  return LAYERS.includes(first) ? second : first;
}
