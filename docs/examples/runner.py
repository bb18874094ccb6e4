"""Serves the .md and .txt files of a folder, ranked by the words they share with the query."""

import json
import re
import sys
from pathlib import Path


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


folder = Path(sys.argv[1]).resolve(strict=True)
files = sorted(file for file in folder.rglob("*") if file.suffix in (".md", ".txt") and file.is_file())
notes = {file.relative_to(folder).as_posix(): file.read_text("utf-8", "replace") for file in files}
store = notes

for line in sys.stdin.buffer:
    request = json.loads(line)
    reply: dict[str, object] = {}
    if request["op"] == "hello":
        reply = {"protocol": 1, "system": "word-overlap", "version": "1", "store": str(folder)}
        reply |= {"arms": ["configured"], "capabilities": ["corpus", "fill"]}
    elif request["op"] == "search":
        scores = {name: len(words(text) & words(request["query"])) for name, text in store.items()}
        best = sorted(scores, key=lambda name: -scores[name])[: request["k"]]
        hits = [{"id": name, "text": store[name], "score": scores[name]} for name in best]
        reply = {"results": [hit for hit in hits if hit["score"]]}
    elif request["op"] == "corpus":
        reply = {"memories": [{"id": name, "text": text} for name, text in store.items()]}
    elif request["op"] == "fill":  # This scratch store fits in memory, so it needs no "dir".
        planted = {memory["id"]: memory["text"] for memory in request["memories"]}
        store = notes | planted if request["keep"] else planted
    else:
        reply = {"error": {"code": "failed"}}
    print(json.dumps(reply), flush=True)
