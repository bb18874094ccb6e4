// Adds the user's indexed chunks, vectors included, to an index that OpenClaw built in a scratch folder.

import { DatabaseSync } from "node:sqlite";
import { decodeVector, META_KEY } from "./memory-index.mjs";

const CHUNK_DETAILS = ["memory_index_chunk_recall_metadata", "memory_index_chunk_provenance"];
const VECTOR_TABLE = "memory_index_chunks_vec";

/**
 * @param {import("./memory-index.mjs").MemoryIndex} index
 * @param {string} scratchFile
 * @param {object} [how]
 * @param {boolean} [how.onlyConversations] The notes are there already, and the metadata fits them.
 * @param {(db: DatabaseSync) => Promise<void>} [how.prepare] Loads sqlite-vec, where the index uses it.
 */
export async function copyIndexInto(index, scratchFile, { onlyConversations, prepare } = {}) {
  const scratch = new DatabaseSync(scratchFile, { allowExtension: true });
  try {
    const hasVectorTable = columnsOf(scratch, `${VECTOR_TABLE}_rowids`).length > 0;
    if (hasVectorTable) await prepare?.(scratch);
    scratch.exec("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
    index.read((real, { files, chunks, meta: metaTable }, meta) => {
      const wanted = onlyConversations ? "source <> 'memory'" : "1";
      if (scratch.prepare(`SELECT 1 FROM ${chunks} WHERE ${wanted}`).get()) return;
      for (const table of [files, chunks]) copyRows(real, scratch, table, wanted);
      for (const table of CHUNK_DETAILS) {
        copyRows(real, scratch, table, `chunk_id IN (SELECT id FROM ${chunks} WHERE ${wanted})`);
      }
      if (hasVectorTable) copyVectors(real, scratch, `${chunks} WHERE ${wanted}`, meta.vectorDims);
      // Only some versions have triggers that fill the keyword index.
      const hasKeywords = columnsOf(scratch, `${chunks}_fts`).length > 0;
      if (hasKeywords && count(scratch, `${chunks}_fts`) < count(scratch, chunks)) {
        copyRows(real, scratch, `${chunks}_fts`, wanted);
      }
      if (onlyConversations) return;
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
 * @param {string} condition
 */
function copyRows(real, scratch, table, condition) {
  const columns = columnsOf(real, table);
  if (columns.length === 0) return;
  const names = columns.map((name) => `"${name}"`).join(", ");
  const values = columns.map(() => "?").join(", ");
  const insert = scratch.prepare(`INSERT OR IGNORE INTO ${table} (${names}) VALUES (${values})`);
  for (const row of real.prepare(`SELECT ${names} FROM ${table} WHERE ${condition} ORDER BY rowid`).iterate()) {
    insert.run(...Object.values(row));
  }
}

/**
 * @param {DatabaseSync} real
 * @param {DatabaseSync} scratch
 * @param {string} chunks The table, and a condition on its rows.
 * @param {number | undefined} width The table takes no other.
 */
function copyVectors(real, scratch, chunks, width) {
  const insert = scratch.prepare(`INSERT INTO ${VECTOR_TABLE} (id, embedding) VALUES (?, ?)`);
  const embedded = real.prepare(`SELECT id, embedding FROM ${chunks} AND length(embedding) > 2`);
  for (const { id, embedding } of embedded.iterate()) {
    const vector = Float32Array.from(decodeVector(embedding));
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
