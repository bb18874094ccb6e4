// Reads the memory tables of an index. The same file may hold credentials and conversations.

import { existsSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { RunnerError } from "../../runner/scripts/serve.mjs";

/** @typedef {import("../../runner/scripts/serve.mjs").Memory} Memory */
/** @typedef {{meta: string, files: string, chunks: string}} Tables */
/** @typedef {{provider: string, model: string, sources?: string[], chunkTokens: number, chunkOverlap: number}} Meta */
/** @typedef {{source: string, path: string, startLine: number, endLine: number}} Range */
/** @typedef {Range & {snippet: string, score: number}} Hit */

/** @type {Tables[]} */
const LAYOUTS = [
  { meta: "memory_index_meta", files: "memory_index_sources", chunks: "memory_index_chunks" },
  { meta: "meta", files: "files", chunks: "chunks" },
];
export const META_KEY = "memory_index_meta_v1";
const PAGE_SIZE = 1000;
const SEARCHED = "source IN (SELECT value FROM json_each(?))";

export class MemoryIndex {
  #sources;
  #plantedIds;

  /**
   * @param {string} file
   * @param {string[]} sources The sources that search covers.
   * @param {Map<string, string>} [plantedIds] The id of each planted memory, by path.
   */
  constructor(file, sources, plantedIds = new Map()) {
    this.file = file;
    this.#sources = JSON.stringify(sources);
    this.#plantedIds = plantedIds;
  }

  /**
   * Gives `work` one consistent view, and holds no lock afterwards.
   * @template T
   * @param {(db: DatabaseSync, tables: Tables, meta: Meta) => T} work
   * @returns {T}
   */
  read(work) {
    if (!existsSync(this.file)) throw new RunnerError("index-missing");
    const db = new DatabaseSync(this.file, { readOnly: true });
    try {
      db.exec("PRAGMA busy_timeout = 10000; BEGIN");
      const table = db.prepare("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?");
      const tables = LAYOUTS.find(({ chunks, meta }) => table.get(chunks) && table.get(meta));
      const row = tables && db.prepare(`SELECT value FROM ${tables.meta} WHERE key = ?`).get(META_KEY);
      if (!tables || !row) throw new RunnerError("index-missing");
      return work(db, tables, JSON.parse(String(row.value)));
    } finally {
      db.close();
    }
  }

  /** @returns {Meta} What the index was built for. */
  meta() {
    return this.read((_db, _tables, meta) => meta);
  }

  /** @returns {boolean} */
  isEmpty() {
    return this.read((db, { chunks }) => !db.prepare(`SELECT 1 FROM ${chunks} LIMIT 1`).get());
  }

  /** @returns {number} Chunks with no vector: an empty blob, or `[]` where vectors are JSON. */
  countUnembedded() {
    return this.read((db, { chunks }) => {
      const sql = `SELECT count(*) AS n FROM ${chunks} WHERE ${SEARCHED} AND length(embedding) <= 2`;
      return Number(db.prepare(sql).get(this.#sources)?.n);
    });
  }

  /**
   * @param {Map<string, string>} onDisk The hash of each note, by its path in the workspace.
   * @returns {{stale: boolean, unindexed: number}}
   */
  compareWith(onDisk) {
    const rows = this.read((db, { files }) =>
      db.prepare(`SELECT path, hash FROM ${files} WHERE source = 'memory'`).all(),
    );
    const indexed = new Set(rows.map((row) => row.path));
    const unindexed = [...onDisk.keys()].filter((path) => !indexed.has(path)).length;
    const changed = rows.some((row) => onDisk.get(String(row.path)) !== row.hash);
    return { stale: changed || unindexed > 0, unindexed };
  }

  /**
   * @param {number | null | undefined} cursor
   * @returns {{memories: Memory[], next: number | null}}
   */
  page(cursor) {
    const rows = this.read((db, { chunks }) => {
      const sql = `
        SELECT rowid AS position, source, path, start_line AS startLine, end_line AS endLine, text,
          (SELECT count(*) FROM ${chunks} AS other
           WHERE (other.path, other.source, other.start_line, other.end_line)
               = (chunk.path, chunk.source, chunk.start_line, chunk.end_line)
             AND other.rowid < chunk.rowid) AS piece
        FROM ${chunks} AS chunk WHERE rowid > ? AND +${SEARCHED} ORDER BY rowid LIMIT ${PAGE_SIZE}`;
      return db.prepare(sql).all(cursor ?? 0, this.#sources);
    });
    const memories = rows.map((row) =>
      this.#memory(/** @type {Range} */ (row), Number(row.piece), String(row.text)),
    );
    return { memories, next: rows.length < PAGE_SIZE ? null : Number(rows.at(-1)?.position) };
  }

  /**
   * Replaces each hit's cut snippet with the whole chunk.
   * @param {Hit[]} hits
   * @returns {Memory[]}
   */
  expand(hits) {
    return this.read((db, { chunks }) => {
      const pieces = db.prepare(`
        SELECT text FROM ${chunks}
        WHERE path = ? AND +source = ? AND start_line = ? AND end_line = ? ORDER BY rowid`);
      return hits.map((hit) => {
        const rows = pieces.all(hit.path, hit.source, hit.startLine, hit.endLine);
        const texts = rows.map((row) => String(row.text));
        // A running gateway reindexed the file between the search and this read.
        if (texts.length === 0) throw new RunnerError("index-stale");
        const piece = Math.max(0, texts.findIndex((text) => text.startsWith(hit.snippet)));
        return { ...this.#memory(hit, piece, texts[piece]), score: hit.score };
      });
    });
  }

  /**
   * @param {Range} range
   * @param {number} piece Counts from 0 among the chunks that one very long line was cut into.
   * @param {string} text
   * @returns {Memory}
   */
  #memory({ source, path, startLine, endLine }, piece, text) {
    const plantedId = this.#plantedIds.get(path);
    if (plantedId !== undefined) return { id: plantedId, text };
    const prefix = source === "memory" ? "" : `${source}:`;
    const suffix = piece === 0 ? "" : `.${piece + 1}`;
    return { id: `${prefix}${path}#L${startLine}-L${endLine}${suffix}`, path, text };
  }
}
