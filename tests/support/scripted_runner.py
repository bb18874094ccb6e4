"""A runner that answers from a JSON script, and misbehaves on the query "poison" in the way the script says."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

script = json.loads(Path(sys.argv[1]).read_text())
store = script["memories"]


def misbehave(how):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    Path(script["pids"]).write_text(f"{os.getpid()} {child.pid}")
    print("MARKER on stderr", file=sys.stderr)
    if how == "hang":
        time.sleep(60)
    elif how == "die":
        sys.exit(7)
    elif how == "flood":
        for _ in range(100):
            sys.stdout.write("MARKER" * 200_000)
    elif how == "dense":
        print('{"results": [' + "1," * 2_000_000 + "1]}", flush=True)
    elif how == "twice":
        print('{"results": []}\n{"results": []}', flush=True)
    else:
        print({"chatter": "MARKER hello", "shape": '{"results": "MARKER"}', "error": '{"error": "MARKER"}'}[how], flush=True)


def memory(name):
    return {"id": name, "text": store[name], "path": name.split("#")[0]} | script.get("extras", {}).get(name, {})


def search(request):
    time.sleep(script.get("delay", 0))
    ids = script.get("results", {}).get(request["arm"], {}).get(request["query"])
    if ids is None and script.get("at_random"):
        ids = sorted(store, key=lambda name: hash((name, request["query"])))
    elif ids is None:
        asked = set(request["query"].lower().split())
        overlap = {name: len(asked & set(text.lower().split())) for name, text in store.items()}
        ids = sorted((name for name in store if overlap[name]), key=lambda name: -overlap[name])
    return {"results": [memory(name) for name in ids]}


for line in sys.stdin:
    request = json.loads(line)
    with open(script["log"], "a") as log:
        log.write(line)
    reply = {}
    if request["op"] == "hello":
        reply = {"protocol": 1, "system": "scripted", "version": "1.0", "arms": ["configured"], "store": "the store"}
        reply |= {"capabilities": ["corpus", "fill"]} | script.get("hello", {})
    elif request["op"] == "search" and request["query"] == script.get("poison", "poison") and "fault" in script:
        misbehave(script["fault"])
        continue
    elif request["op"] == "search":
        reply = search(request)
    elif request["op"] == "corpus" and script.get("endless"):
        page = request["cursor"] or 0
        reply = {"memories": [{"id": page, "text": "a" * 30_000_000}], "next": page + 1}
    elif request["op"] == "corpus":
        start, names = request["cursor"] or 0, list(store)
        page = [memory(name) for name in names[start : start + 7]]
        reply = {"memories": page, "next": start + 7 if start + 7 < len(names) else None}
    elif request["op"] == "fill":
        planted = {memory["id"]: memory["text"] for memory in request["memories"]}
        store = (script["memories"] if request["keep"] else {}) | planted
        Path(request["dir"], "copy").write_text("MARKER")
    elif request["op"] == "statistics":
        reply = {"statistics": script["statistics"]}
    print(json.dumps(reply), flush=True)
