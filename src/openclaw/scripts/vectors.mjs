// Whether the stored vectors are what the provider gives today. OpenClaw calls the index valid either way.
import { providerFailure } from "./provider.mjs";

/** Two models' vectors are unrelated, so their cosine is near 0. A text and its own question are closer. */
const UNRELATED = 0.15;
/** Some providers do not give quite the same vector twice. */
const SAME = 0.9;
const TEXTS_PER_REQUEST = 16;

/**
 * @param {ArrayLike<number>} left
 * @param {ArrayLike<number>} right
 * @returns {number} 0 if either is all zeros, or they differ in length.
 */
export function cosine(left, right) {
  if (left.length !== right.length) return 0;
  let [product, leftSquares, rightSquares] = [0, 0, 0];
  for (let index = 0; index < left.length; index += 1) {
    product += left[index] * right[index];
    leftSquares += left[index] ** 2;
    rightSquares += right[index] ** 2;
  }
  return product / Math.sqrt(leftSquares * rightSquares) || 0;
}

/**
 * Embeds a chunk again only if its vector is unrelated to its question, or no question is given.
 * @param {import("./searcher.mjs").Searcher} searcher
 * @param {Map<string, number[]>} queryVectors
 * @param {{id: string, query?: string}[]} suspects
 * @returns {Promise<string[]>} The ids of those whose vectors do not fit.
 */
export async function findMisfits({ manager, index }, queryVectors, suspects) {
  if (!manager.provider) return [];
  const misfits = new Set();
  const doubtful = new Map();
  for (const { id, query } of suspects) {
    const chunk = index.chunk(id);
    const asked = query == null ? undefined : queryVectors.get(query);
    if (!chunk || (query != null && !asked)) continue;
    const { vector } = chunk;
    if (!vector.some(Boolean) || (asked && asked.length !== vector.length)) misfits.add(id);
    else if (!asked || cosine(asked, vector) < UNRELATED) doubtful.set(id, chunk);
  }
  for (const waiting = [...doubtful]; waiting.length > 0; ) {
    const batch = waiting.splice(0, TEXTS_PER_REQUEST);
    const fresh = await manager.provider
      .embedBatch(batch.map(([, { text }]) => text), { inputType: "document" })
      .catch((/** @type {unknown} */ error) => Promise.reject(providerFailure(error)));
    batch.forEach(([id, { vector }], at) => cosine(vector, fresh[at]) < SAME && misfits.add(id));
  }
  return [...misfits];
}
