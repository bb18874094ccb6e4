// Maximal marginal relevance, as OpenClaw orders its candidates, but on numbered words. OpenClaw's own
// takes nearly half of a search. The searcher uses this only while the two are seen to agree.

/** @typedef {{score: number, snippet: string}} Candidate */

export class Diversity {
  /** @type {Map<string, number>} */
  #numbers = new Map();
  /** @type {Map<string, Int32Array>} */
  #wordsOf = new Map();

  /**
   * @param {string} snippet
   * @returns {Int32Array} Its distinct words.
   */
  #words(snippet) {
    let words = this.#wordsOf.get(snippet);
    if (!words) {
      words = Int32Array.from(new Set(snippet.toLowerCase().match(/[a-z0-9_]+/g)), (word) => {
        if (!this.#numbers.has(word)) this.#numbers.set(word, this.#numbers.size);
        return Number(this.#numbers.get(word));
      });
      this.#wordsOf.set(snippet, words);
    }
    return words;
  }

  /**
   * @template {Candidate} T
   * @param {T[]} candidates Best first.
   * @param {number} lambda The weight of the score against that of being unlike those above.
   * @returns {T[] | null} Null for text that OpenClaw splits into words in another way.
   */
  order(candidates, lambda) {
    const words = candidates.map(({ snippet }) => this.#words(snippet));
    const otherScript = /[\u1100-\u11ff\u3040-\ud7af]/;
    if (candidates.some(({ snippet }, at) => !words[at].length || otherScript.test(snippet))) return null;

    const [best, worst] = [candidates[0]?.score, candidates.at(-1)?.score ?? 0];
    const worth = candidates.map(({ score }) => (best === worst ? 1 : (score - worst) / (best - worst)));
    const likeness = new Float64Array(candidates.length);
    /** @type {Map<number, number[]>} The candidates that hold each word. */
    const holders = new Map();
    words.forEach((own, at) => own.forEach((word) => holders.get(word)?.push(at) ?? holders.set(word, [at])));
    const shared = new Int32Array(candidates.length);
    const waiting = [...candidates.keys()];
    const ordered = [];
    let next = 0;
    while (waiting.length > 0) {
      const [chosen] = waiting.splice(next, 1);
      ordered.push(candidates[chosen]);
      shared.fill(0);
      for (const word of words[chosen]) for (const at of holders.get(word) ?? []) shared[at] += 1;
      let lead = -Infinity;
      for (let place = 0; place < waiting.length; place += 1) {
        const at = waiting[place];
        likeness[at] = Math.max(likeness[at], shared[at] / (words[at].length + words[chosen].length - shared[at]));
        const value = lambda * worth[at] - (1 - lambda) * likeness[at];
        if (value > lead) [lead, next] = [value, place];
      }
    }
    return ordered;
  }
}
