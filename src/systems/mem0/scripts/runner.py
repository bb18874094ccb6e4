"""Measures Mem0 by calling its own Python library on a private copy of the store."""

from __future__ import annotations

import importlib
import importlib.util
import inspect
import json
import os
import shutil
import sys
import traceback
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

Json = dict[str, Any]

PAGE_SIZE = 2000
# Mem0 lists 20 memories unless it is asked for more, and has no cursor.
EVERY_MEMORY = 5_000_000
SAME_MODEL = 0.9
# Mem0 wants a chat model, which neither searching nor planting calls.
UNUSED_LLM = {"provider": "openai", "config": {"api_key": "unused"}}


class RunnerError(Exception):
    """A failure that has its own code in the protocol."""


def code_of(error: Exception) -> str:
    name = type(error).__name__
    if isinstance(error, RunnerError):
        return str(error)
    if isinstance(error, ImportError):
        return "embedder-missing"
    if name in ("AuthenticationError", "PermissionDeniedError", "OpenAIError"):
        return "credentials"
    if "Connect" in name or "Timeout" in name:
        return "provider-unreachable"
    if name == "ValidationError":
        return "bad-config"
    return "index-mismatch" if "not aligned" in str(error) else "failed"


class Library:
    def __init__(self, options: Json) -> None:
        try:
            self.mem0 = importlib.import_module("mem0")
        except ImportError as error:
            raise RunnerError("library-missing") from error
        self.defaults = inspect.signature(self.mem0.Memory.search).parameters
        if "top_k" not in self.defaults:
            raise RunnerError("unsupported-version")
        self.config = json.loads(Path(options["config"]).read_text(encoding="utf-8"))
        self.snapshot = Path(options["snapshot"]) if options["snapshot"] else None
        self.embeds_locally = options["embedsLocally"]
        self.memory: Any = None
        self.listed: list[Json] | None = None
        self.planted: dict[str, str] = {}
        self.collection, self.width = self.find_collection()
        given = {f"{name}_id": options[name] for name in ("user", "agent") if options[name]}
        self.scope: Json | None = given or None
        if self.snapshot:
            self.open(self.snapshot)
            self.scope = self.scope or self.only_scope()
        else:
            self.scope = {"user_id": "openclaw-bench"}

    def find_collection(self) -> tuple[str, int | None]:
        """Its name, and the width of its vectors if it exists."""
        settings = (self.config.get("vector_store") or {}).get("config") or {}
        name = settings.get("collection_name")
        if not self.snapshot:
            return "mem0", None
        held = json.loads((self.snapshot / "meta.json").read_text())["collections"]
        own = [key for key in held if not key.endswith(("_entities", "migrations"))]
        name = name or (own[0] if len(own) == 1 else "mem0")
        if name not in held:
            raise RunnerError("index-missing")
        return name, held[name]["vectors"]["size"]

    def open(self, folder: Path) -> None:
        self.close()
        embedder = self.config.get("embedder") or {}
        if not self.width:
            factory = importlib.import_module("mem0.utils.factory").EmbedderFactory
            provider = embedder.get("provider", "openai")
            model = factory.create(provider, embedder.get("config") or {}, None)
            self.width = len(model.embed("width", "search"))
        store: Json = {"path": str(folder), "collection_name": self.collection}
        store |= {"embedding_model_dims": self.width, "on_disk": True}
        self.memory = self.mem0.Memory.from_config(
            {
                "embedder": embedder,
                "vector_store": {"provider": "qdrant", "config": store},
                "llm": UNUSED_LLM,
                "history_db_path": ":memory:",
            }
        )

    def close(self) -> None:
        if self.memory:
            self.memory.vector_store.client.close()
        self.memory, self.listed, self.planted = None, None, {}

    def only_scope(self) -> Json | None:
        """None if the store leaves a choice."""
        points, _ = self.memory.vector_store.client.scroll(self.collection, limit=EVERY_MEMORY)
        for key in ("user_id", "agent_id", "run_id"):
            owners = {point.payload.get(key) for point in points if point.payload.get("data")}
            owners.discard(None)
            if owners:
                return {key: owners.pop()} if len(owners) == 1 else None
        return {"user_id": "nobody"}

    def hello(self, _request: Json) -> Json:
        embedder = self.config.get("embedder") or {}
        return {
            "protocol": 1,
            "system": "mem0",
            "version": self.mem0.__version__,
            "arms": ["configured", "no-threshold"],
            "capabilities": ["corpus", "check", "fill"],
            "default_k": self.defaults["top_k"].default,
            "settings": {
                "embedder.provider": embedder.get("provider", "openai"),
                "embedder.config.model": (embedder.get("config") or {}).get("model"),
                "threshold": self.defaults["threshold"].default,
                # Without this package, Mem0 searches by vectors alone.
                "fastembed": importlib.util.find_spec("fastembed") is not None,
            },
            "scope": self.scope and ", ".join(f"{key} {id_}" for key, id_ in self.scope.items()),
        }

    def describe(self, item: Json) -> Json:
        return {
            "id": self.planted.get(item["id"], item["id"]),
            "text": item["memory"],
            "score": item.get("score"),
            "created": item.get("updated_at") or item.get("created_at"),
        }

    def search(self, request: Json) -> Json:
        if not request["query"].strip():
            return {"results": []}
        options: Json = {"threshold": 0.0} if request["arm"] == "no-threshold" else {}
        options |= {"filters": self.scope, "top_k": request["k"]}
        found = self.memory.search(request["query"], **options)
        return {"results": [self.describe(item) for item in found["results"]]}

    def everything(self) -> list[Json]:
        if self.listed is None:
            items = self.memory.get_all(filters=self.scope, top_k=EVERY_MEMORY)["results"]
            # Qdrant lists by id, and a planted memory's own id is new on every run.
            described = (self.describe(item) for item in items if item["memory"])
            order = {name: place for place, name in enumerate(self.planted.values())}
            self.listed = sorted(described, key=lambda memory: order.get(memory["id"], -1))
        return self.listed

    def corpus(self, request: Json) -> Json:
        start, memories = request.get("cursor") or 0, self.everything()
        end = start + PAGE_SIZE
        return {"memories": memories[start:end], "next": end if end < len(memories) else None}

    def check(self, _request: Json) -> Json:
        """A memory finds itself only under its own model. None is sent away to test that."""
        if not (self.memory and self.embeds_locally):
            return {}
        scores, store = [], self.memory.vector_store
        for text in [memory["text"] for memory in self.everything()[:3]]:
            vector = self.memory.embedding_model.embed(text, "add")
            hits = store.search(query=text, vectors=vector, top_k=1, filters=self.scope)
            scores += [hit.score for hit in hits]
        if scores and max(scores) < SAME_MODEL:
            raise RunnerError("index-mismatch")
        return {}

    def fill(self, request: Json) -> Json:
        self.close()
        folder = Path(request["dir"], "store")
        if request["keep"] and self.snapshot:
            shutil.copytree(self.snapshot, folder)
        self.open(folder)
        now = datetime.now().astimezone()
        for planted in request["memories"]:
            if planted["text"].strip():
                created = (now - timedelta(days=planted.get("age_days") or 0)).isoformat()
                options = {"infer": False, "metadata": {"created_at": created}} | (self.scope or {})
                added = self.memory.add(planted["text"], **options)
                self.planted |= {item["id"]: planted["id"] for item in added["results"]}
        return {}


def main() -> None:
    # Whatever else the process prints goes to stderr.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", encoding="utf-8")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    library = None
    for line in sys.stdin.buffer:
        try:
            library = library or Library(json.loads(sys.argv[1]))
            request = json.loads(line)
            reply = json.dumps(getattr(library, request["op"])(request), allow_nan=False)
        except Exception as error:  # noqa: BLE001 - every failure must become a reply
            traceback.print_exc()
            reply = json.dumps({"error": {"code": code_of(error)}})
        print(reply, file=replies, flush=True)
    if library:
        library.close()


if __name__ == "__main__":
    main()
