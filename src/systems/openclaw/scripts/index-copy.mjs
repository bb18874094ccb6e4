// Adds the user's indexed chunks, vectors included, to an index that OpenClaw built in a scratch folder.
// The notes are never indexed a second time, so none can reach the provider, edited or not.

import { DatabaseSync } from "node:sqlite";
import { RunnerError } from "../../runner/scripts/serve.mjs";
import { META_KEY } from "./memory-index.mjs";

const CHUNK_DETAILS = ["memory_index_chunk_recall_metadata", "memory_index_chunk_provenance"];
const VECTOR_TABLE = "memory_index_chunks_vec";

/**
 * @param {import("./memory-index.mjs").MemoryIndex} index
 * @param {string} scratchFile
 * @param {(db: DatabaseSync) => Promise<void>} [prepare] Loads sqlite-vec, where the scratch index uses it.
 */
export async function copyIndexInto(index, scratchFile, prepare) {
  const scratch = new DatabaseSync(scratchFile, { allowExtension: true });
  try {
    const hasVectorTable = columnsOf(scratch, `${VECTOR_TABLE}_rowids`).length > 0;
    if (hasVectorTable) await prepare?.(scratch);
    scratch.exec("PRAGMA busy_timeout = 10000; BEGIN IMMEDIATE");
    index.read((real, { files, chunks, meta: metaTable }, meta) => {
      for (const table of [files, chunks, ...CHUNK_DETAILS]) copyRows(real, scratch, table);
      if (hasVectorTable) copyVectors(real, scratch, chunks);
      // With the user's metadata, OpenClaw itself says whether these vectors fit the provider.
      scratch
        .prepare(`INSERT OR REPLACE INTO ${metaTable} (key, value) VALUES (?, ?)`)
        .run(META_KEY, JSON.stringify(meta));
      // Triggers fill the keyword index; without them it would silently miss the copied rows.
      if (count(scratch, `${chunks}_fts`) !== count(scratch, chunks)) {
        throw new RunnerError("unsupported-version");
      }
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
 */
function copyRows(real, scratch, table) {
  const columns = columnsOf(real, table);
  if (columns.length === 0) return;
  const names = columns.map((name) => `"${name}"`).join(", ");
  const values = columns.map(() => "?").join(", ");
  const insert = scratch.prepare(`INSERT INTO ${table} (${names}) VALUES (${values})`);
  for (const row of real.prepare(`SELECT ${names} FROM ${table} ORDER BY rowid`).iterate()) {
    insert.run(...Object.values(row));
  }
}

/**
 * @param {DatabaseSync} real
 * @param {DatabaseSync} scratch
 * @param {string} chunks
 */
function copyVectors(real, scratch, chunks) {
  const insert = scratch.prepare(`INSERT INTO ${VECTOR_TABLE} (id, embedding) VALUES (?, ?)`);
  const embedded = real.prepare(`SELECT id, embedding FROM ${chunks} WHERE length(embedding) > 2`);
  for (const { id, embedding } of embedded.iterate()) {
    const numbers =
      embedding instanceof Uint8Array
        ? new Float64Array(embedding.slice().buffer)
        : JSON.parse(String(embedding));
    insert.run(id, new Uint8Array(Float32Array.from(numbers).buffer));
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
