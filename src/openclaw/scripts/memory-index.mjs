// Reads the memory tables of an index. The same file may hold credentials and conversations.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { RunnerError } from "../../runner/scripts/serve.mjs";

/** @typedef {import("../../runner/scripts/serve.mjs").Memory} Memory */
/** @typedef {{meta: string, files: string, chunks: string}} Tables */
/** @typedef {{provider: string, model: string, sources?: string[], chunkTokens: number, chunkOverlap: number, vectorDims?: number}} Meta */
/** @typedef {{source: string, path: string, startLine: number, endLine: number}} Range */
/** @typedef {Range & {snippet: string, score: number}} Hit */

/** @type {Tables[]} */
const LAYOUTS = [
  { meta: "memory_index_meta", files: "memory_index_sources", chunks: "memory_index_chunks" },
  { meta: "meta", files: "files", chunks: "chunks" },
];
export const META_KEY = "memory_index_meta_v1";
const PAGE_SIZE = 1000;
/** The search tool removes these from a snippet. */
const ANNOTATIONS = /<!--\s*(trigger|importance|project)\s*:.*?-->/gis;
const SEARCHED = "source IN (SELECT value FROM json_each(?))";

/**
 * @param {Range} range
 * @returns {string}
 */
export function idOf({ source, path, startLine, endLine }) {
  return `${source === "memory" ? "" : `${source}:`}${path}#L${startLine}-L${endLine}`;
}

/**
 * @param {unknown} cell Little-endian doubles, or in older indexes JSON.
 * @returns {number[]}
 */
export function decodeVector(cell) {
  if (!(cell instanceof Uint8Array)) return JSON.parse(String(cell || "[]"));
  return Array.from(new Float64Array(cell.slice().buffer, 0, Math.floor(cell.length / 8)));
}

export class MemoryIndex {
  /** @type {DatabaseSync | undefined} Kept open, since opening costs as much as a search's read. */
  #db;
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
    const db = (this.#db ??= new DatabaseSync(this.file, { readOnly: true }));
    try {
      db.exec("PRAGMA busy_timeout = 10000; BEGIN");
      const table = db.prepare("SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ?");
      const tables = LAYOUTS.find(({ chunks, meta }) => table.get(chunks) && table.get(meta));
      const row = tables && db.prepare(`SELECT value FROM ${tables.meta} WHERE key = ?`).get(META_KEY);
      if (!tables || !row) throw new RunnerError("index-missing");
      return work(db, tables, JSON.parse(String(row.value)));
    } finally {
      // Ending the transaction this way is no error if `work` has ended it.
      db.exec("SAVEPOINT done; ROLLBACK");
    }
  }

  close() {
    this.#db?.close();
    this.#db = undefined;
  }

  /** @returns {Meta} What the index was built for. */
  meta() {
    return this.read((_db, _tables, meta) => meta);
  }

  /** @returns {boolean} */
  isBuilt() {
    try {
      return Boolean(this.meta());
    } catch (error) {
      if (error instanceof RunnerError && error.code === "index-missing") return false;
      throw error;
    }
  }

  /** @returns {boolean} */
  isEmpty() {
    return this.read((db, { chunks }) => !db.prepare(`SELECT 1 FROM ${chunks} LIMIT 1`).get());
  }

  /**
   * @param {number} [width] That of the provider's vectors, if it is known.
   * @returns {{unembedded: number, misfits: number}} Vectors that are absent, and those of zeros or another width.
   */
  countBadVectors(width) {
    return this.read((db, { chunks }) => {
      const length = "iif(typeof(embedding) = 'blob', length(embedding) / 8, json_array_length(embedding))";
      const isZero = "iif(typeof(embedding) = 'blob', embedding = zeroblob(length(embedding)), embedding NOT GLOB '*[1-9]*')";
      const sql = `
        SELECT total(length(embedding) <= 2) AS absent,
          total(length(embedding) > 2 AND (${isZero} OR ${length} <> ?)) AS misfits
        FROM ${chunks} WHERE ${SEARCHED}`;
      const row = db.prepare(sql).get(width ?? null, this.#sources);
      return { unembedded: Number(row?.absent), misfits: Number(row?.misfits) };
    });
  }

  /** @returns {Map<string, string>} The hash of each indexed note, by its path. */
  notes() {
    const rows = this.read((db, { files }) =>
      db.prepare(`SELECT path, hash FROM ${files} WHERE source = 'memory'`).all(),
    );
    return new Map(rows.map((row) => [String(row.path), String(row.hash)]));
  }

  /**
   * @param {string} id
   * @returns {{text: string, vector: number[]} | undefined}
   */
  chunk(id) {
    const [, path, startLine, endLine, piece = 1] = /^(?:sessions:)?(.*)#L(\d+)-L(\d+)(?:\.(\d+))?$/s.exec(id) ?? [];
    const row = this.read((db, { chunks }) => {
      const sql = `SELECT text, embedding FROM ${chunks} WHERE path = ? AND start_line = ? AND end_line = ? ORDER BY rowid`;
      return path && db.prepare(sql).all(path, Number(startLine), Number(endLine))[Number(piece) - 1];
    });
    return row ? { text: String(row.text), vector: decodeVector(row.embedding) } : undefined;
  }

  /** @returns {(text: string) => number[] | undefined} Gives the stored vector of a chunk's text. */
  vectorsByText() {
    const hashOf = (/** @type {string} */ text) => createHash("sha256").update(text).digest("hex");
    const ids = new Map();
    this.read((db, { chunks }) => {
      for (const { id, hash, text } of db.prepare(`SELECT id, hash, text FROM ${chunks}`).iterate()) {
        ids.set(hash, id).set(hashOf(String(text)), id);
      }
    });
    return (text) => {
      const id = ids.get(hashOf(text));
      const row = id && this.read((db, { chunks }) => db.prepare(`SELECT embedding FROM ${chunks} WHERE id = ?`).get(id));
      return row && decodeVector(row.embedding);
    };
  }

  /**
   * @param {Map<string, string>} onDisk The hash of each note, by its path in the workspace.
   * @returns {{stale: boolean, unindexed: number}}
   */
  compareWith(onDisk) {
    const indexed = this.notes();
    const unindexed = [...onDisk.keys()].filter((path) => !indexed.has(path)).length;
    const changed = [...indexed].some(([path, hash]) => onDisk.get(path) !== hash);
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
   * Gives each hit's whole chunk, beside the snippet that the agent is shown.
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
        const shown = hit.snippet.replace(ANNOTATIONS, "");
        return { ...this.#memory(hit, piece, texts[piece]), shown, score: hit.score };
      });
    });
  }

  /**
   * @param {Range} range
   * @param {number} piece Counts from 0 among the chunks that one very long line was cut into.
   * @param {string} text
   * @returns {Memory}
   */
  #memory(range, piece, text) {
    const { path } = range;
    const plantedId = this.#plantedIds.get(path);
    if (plantedId !== undefined) return { id: plantedId, text };
    const suffix = piece === 0 ? "" : `.${piece + 1}`;
    return { id: idOf(range) + suffix, path, text };
  }
}
