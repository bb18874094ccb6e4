// Adds the user's indexed chunks, vectors included, to an index that OpenClaw built in a scratch folder.

import { DatabaseSync } from "node:sqlite";
import { decodeVector, META_KEY } from "./memory-index.mjs";

const CHUNK_DETAILS = ["memory_index_chunk_recall_metadata", "memory_index_chunk_provenance"];
const VECTOR_TABLE = "memory_index_chunks_vec";

/**
 * A condition on a row's source and path, with its parameters.
 * @typedef {{where: string, values: string[]}} Rows
 */

/** @type {Rows} */
export const EVERYTHING = { where: "1", values: [] };
/** @type {Rows} */
export const CONVERSATIONS = { where: "source <> 'memory'", values: [] };

/**
 * @param {string[]} paths
 * @returns {Rows}
 */
export function notesAt(paths) {
  const where = "source = 'memory' AND path IN (SELECT value FROM json_each(?))";
  return { where, values: [JSON.stringify(paths)] };
}

/**
 * @param {import("./memory-index.mjs").MemoryIndex} index
 * @param {string} scratchFile Unless it gets everything, its own metadata stays.
 * @param {Rows} [rows]
 * @param {(db: DatabaseSync) => Promise<void>} [prepare] Loads sqlite-vec, where the index uses it.
 */
export async function copyIndexInto(index, scratchFile, rows = EVERYTHING, prepare) {
  const scratch = new DatabaseSync(scratchFile, { allowExtension: true });
  try {
    const hasVectorTable = columnsOf(scratch, `${VECTOR_TABLE}_rowids`).length > 0;
    if (hasVectorTable) await prepare?.(scratch);
    scratch.exec("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
    index.read((real, { files, chunks, meta: metaTable }, meta) => {
      if (scratch.prepare(`SELECT 1 FROM ${chunks} WHERE ${rows.where}`).get(...rows.values)) return;
      for (const table of [files, chunks]) copyRows(real, scratch, table, rows);
      const where = `chunk_id IN (SELECT id FROM ${chunks} WHERE ${rows.where})`;
      for (const table of CHUNK_DETAILS) copyRows(real, scratch, table, { ...rows, where });
      if (hasVectorTable) copyVectors(real, scratch, chunks, rows);
      // Only some versions have triggers that fill the keyword index.
      const hasKeywords = columnsOf(scratch, `${chunks}_fts`).length > 0;
      if (hasKeywords && count(scratch, `${chunks}_fts`) < count(scratch, chunks)) {
        copyRows(real, scratch, `${chunks}_fts`, rows);
      }
      if (rows !== EVERYTHING) return;
      // With the user's metadata, OpenClaw itself says whether these vectors fit the provider.
      scratch
        .prepare(`INSERT OR REPLACE INTO ${metaTable} (key, value) VALUES (?, ?)`)
        .run(META_KEY, JSON.stringify(meta));
    });
    scratch.exec("COMMIT");
  } finally {
    scratch.close();
  }
}

/**
 * @param {DatabaseSync} real
 * @param {DatabaseSync} scratch
 * @param {string} table
 * @param {Rows} rows
 */
function copyRows(real, scratch, table, { where, values }) {
  const columns = columnsOf(real, table);
  if (columns.length === 0) return;
  const names = columns.map((name) => `"${name}"`).join(", ");
  const places = columns.map(() => "?").join(", ");
  const insert = scratch.prepare(`INSERT OR IGNORE INTO ${table} (${names}) VALUES (${places})`);
  const select = real.prepare(`SELECT ${names} FROM ${table} WHERE ${where} ORDER BY rowid`);
  for (const row of select.iterate(...values)) insert.run(...Object.values(row));
}

/**
 * @param {DatabaseSync} real
 * @param {DatabaseSync} scratch
 * @param {string} chunks The table.
 * @param {Rows} rows
 */
function copyVectors(real, scratch, chunks, { where, values }) {
  const definition = scratch.prepare("SELECT sql FROM sqlite_master WHERE name = ?").get(VECTOR_TABLE);
  // The table takes no other width.
  const width = Number(/\[(\d+)\]/.exec(String(definition?.sql))?.[1]);
  const insert = scratch.prepare(`INSERT INTO ${VECTOR_TABLE} (id, embedding) VALUES (?, ?)`);
  const embedded = real.prepare(`SELECT id, embedding FROM ${chunks} WHERE ${where} AND length(embedding) > 2`);
  for (const { id, embedding } of embedded.iterate(...values)) {
    const vector = new Float32Array(decodeVector(embedding));
    if (vector.length === width) insert.run(id, new Uint8Array(vector.buffer));
  }
}

/**
 * @param {DatabaseSync} db
 * @param {string} table
 * @returns {string[]} Without a row number, which the scratch index assigns afresh.
 */
function columnsOf(db, table) {
  const sql = "SELECT name FROM pragma_table_info(?) WHERE NOT (pk AND type = 'INTEGER')";
  return db.prepare(sql).all(table).map((row) => String(row.name));
}

/**
 * @param {DatabaseSync} db
 * @param {string} table
 * @returns {number}
 */
function count(db, table) {
  return Number(db.prepare(`SELECT count(*) AS n FROM ${table}`).get()?.n);
}
