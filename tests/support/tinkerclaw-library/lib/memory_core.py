"""Recall with the real library's signatures, side effects and unescaped keyword queries.

It ignores the stored vectors, which came from a real model, and embeds each row afresh.
"""

from __future__ import annotations

import sqlite3
import time
from functools import cache
from pathlib import Path
from typing import Any

from . import embedder

CURRENT_SCHEMA_VERSION = 4
# Installed as WORKSPACE/skills/agent-memory-ultimate/scripts/lib/memory_core.py.
DB_PATH = Path(__file__).resolve().parents[4] / "db" / "memory.db"

embed_row = cache(embedder.embed)


def get_conn() -> sqlite3.Connection:
    DB_PATH.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(DB_PATH)
    connection.row_factory = sqlite3.Row
    return connection


def init_db(conn: sqlite3.Connection) -> None:
    conn.execute("CREATE TABLE IF NOT EXISTS schema_version (version INTEGER NOT NULL)")
    print("stand-in library ready")


def recall(
    conn: sqlite3.Connection,
    query: str,
    strategy: str = "hybrid",
    limit: int = 10,
    vec_weight: float = 0.7,
) -> list[dict[str, Any]]:
    rows = [dict(row) for row in conn.execute("SELECT * FROM memories WHERE is_deleted = 0")]
    vector_share = {"hybrid": vec_weight, "vector": 1.0, "keyword": 0.0}[strategy]
    matching = keyword_matches(conn, query) if strategy != "vector" else set()
    if strategy == "keyword":
        rows = [row for row in rows if row["id"] in matching]
    asked = embedder.embed(query)
    for row in rows:
        stored = embed_row(row["content"])
        cosine = sum(weight * stored[index] for index, weight in enumerate(asked) if weight)
        row["score"] = round(vector_share * cosine + (1 - vector_share) * (row["id"] in matching), 4)
    best = sorted(rows, key=lambda row: -row["score"])[:limit]

    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    with conn:
        conn.executemany(
            "UPDATE memories SET last_accessed = ?, access_count = access_count + 1 WHERE id = ?",
            [(now, row["id"]) for row in best],
        )
    return best


def primed_recall(
    conn: sqlite3.Connection,
    query: str,
    context: list[str] | None = None,
    limit: int = 10,
) -> list[dict[str, Any]]:
    """Every direct result is fully activated, so the order stays that of recall()."""
    direct = recall(conn, query, limit=limit)
    return [{**row, "activation": 1.0, "final_score": 0.6 * row["score"] + 0.4} for row in direct]


def keyword_matches(conn: sqlite3.Connection, query: str) -> set[int]:
    """Raises on an odd number of double quotes, as the real library does."""
    if not query.split():
        return set()
    phrases = '"' + '" "'.join(query.split()) + '"'
    found = conn.execute("SELECT rowid FROM memories_fts WHERE memories_fts MATCH ?", [phrases])
    return {row[0] for row in found}
