"""Measures TinkerClaw by calling its own memory library on a private copy of the database."""

from __future__ import annotations

import importlib
import json
import os
import sqlite3
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

PROTOCOL = 1
# The strategy that each arm passes to recall(); the first arm calls primed_recall() instead.
PRIMED_ARM = "with-activation"
STRATEGIES = {"without-activation": "hybrid", "vector-only": "vector", "keyword-only": "keyword"}
SUMMARY_SOURCES = ("consolidation", "hierarchy")


class RunnerError(Exception):
    """A failure that has its own code in the protocol."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


def confine_sqlite(snapshot: Path) -> None:
    """Make the snapshot the only database that this process can open."""
    real_connect = sqlite3.connect

    def forbid_attach(action: int, *_details: str | None) -> int:
        return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_ATTACH else sqlite3.SQLITE_OK

    def connect(database: object = None, *args: Any, **kwargs: Any) -> sqlite3.Connection:
        connection: sqlite3.Connection = real_connect(str(snapshot), *args, **kwargs)
        connection.set_authorizer(forbid_attach)
        return connection

    def refuse_other_files(event: str, args: tuple[Any, ...]) -> None:
        if event == "sqlite3.connect" and os.fsdecode(args[0]) != str(snapshot):
            raise PermissionError("only the snapshot may be opened")

    # Ordinary calls are redirected; the audit hook stops any that go around the module.
    sqlite3.connect = connect  # type: ignore[assignment]
    sys.addaudithook(refuse_other_files)


def import_library(library_dir: str) -> tuple[ModuleType, int]:
    """Import memory_core, and learn the width of its vectors, which proves that it can embed."""
    sys.dont_write_bytecode = True
    # Without its socket the library loads a model in process. Measuring must not download one.
    os.environ["HF_HUB_OFFLINE"] = "1"
    if not (Path(library_dir) / "lib" / "memory_core.py").is_file():
        raise RunnerError("library-missing")
    sys.path.insert(0, library_dir)
    try:
        core = importlib.import_module("lib.memory_core")
        embedder = importlib.import_module("lib.embedder")
    except Exception as error:
        raise RunnerError("library-missing") from error
    try:
        dimensions = len(embedder.embed("ping"))
    except Exception as error:
        raise RunnerError("embedder-missing") from error
    if dimensions == 0:
        raise RunnerError("embedder-missing")
    return core, dimensions


class Library:
    """The library, connected to the snapshot."""

    def __init__(self, library_dir: str, snapshot: Path) -> None:
        if not snapshot.is_file():
            raise RunnerError("index-missing")
        confine_sqlite(snapshot)
        self._core, self._dimensions = import_library(library_dir)
        if not all(hasattr(self._core, name) for name in ("get_conn", "init_db", "recall")):
            raise RunnerError("unsupported-version")
        # get_conn() creates this path's folder, which must not be one of the user's.
        vars(self._core)["DB_PATH"] = snapshot
        self._connection = self._core.get_conn()
        # As the library's own command line does: an older database lacks the later tables.
        self._core.init_db(self._connection)
        primed = [PRIMED_ARM] if hasattr(self._core, "primed_recall") else []
        self._arms = [*primed, *STRATEGIES]

    def hello(self) -> dict[str, object]:
        # The schema's version is the only one that the library states.
        schema = getattr(self._core, "CURRENT_SCHEMA_VERSION", None)
        return {
            "protocol": PROTOCOL,
            "system": "tinkerclaw",
            "version": "unknown" if schema is None else f"schema-{schema}",
            "arms": self._arms,
            "capabilities": [],
            "dimensions": self._dimensions,
        }

    def search(self, arm: str, query: str, limit: int) -> dict[str, object]:
        if arm not in self._arms:
            raise ValueError("unknown arm")
        try:
            rows = self._recall(arm, query, limit)
        except sqlite3.Error:
            # The library quotes each word for FTS5 without escaping it.
            rows = self._recall(arm, query.replace('"', " ").replace("\0", " "), limit)
        return {"results": [as_memory(row) for row in rows]}

    def _recall(self, arm: str, query: str, limit: int) -> list[dict[str, Any]]:
        try:
            if arm == PRIMED_ARM:
                return list(self._core.primed_recall(self._connection, query, limit=limit))
            strategy = STRATEGIES[arm]
            return list(self._core.recall(self._connection, query, strategy=strategy, limit=limit))
        except ImportError as error:
            # The embedding socket went away, and there is no model package to fall back on.
            raise RunnerError("embedder-missing") from error


def as_memory(row: dict[str, Any]) -> dict[str, object]:
    return {
        "id": row["id"],
        "text": row["content"],
        "score": float(row["final_score"] if "final_score" in row else row["score"]),
        "summary": row.get("source") in SUMMARY_SOURCES,
    }


def answer(library: Library, request: dict[str, Any]) -> dict[str, object]:
    if request["op"] == "hello":
        return library.hello()
    if request["op"] == "search":
        return library.search(request["arm"], request["query"], request["k"])
    raise ValueError("unknown operation")


def claim_stdout() -> TextIO:
    """Send whatever else the process prints to stderr, and return the real stdout."""
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    return replies


def main() -> None:
    replies = claim_stdout()
    library = None
    for line in sys.stdin.buffer:
        try:
            if library is None:
                options = json.loads(sys.argv[1])
                library = Library(options["libraryDir"], Path(options["snapshot"]).resolve())
            reply = json.dumps(answer(library, json.loads(line)), allow_nan=False)
        except Exception as error:  # noqa: BLE001 - every failure must become a reply
            # For someone who drives the runner by hand: the bench discards stderr.
            traceback.print_exc()
            code = error.code if isinstance(error, RunnerError) else "failed"
            reply = json.dumps({"error": {"code": code}})
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main()
