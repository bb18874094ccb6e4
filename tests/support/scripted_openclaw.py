"""Stands in for the `openclaw` command, so that consent, try, apply and undo are tested in seconds.

It has the commands and tables that we use, as OpenClaw 2026.9.6 documents them. A note is one chunk,
and a search returns those that share most words with the query and are under 45 days old.
Each command is logged to SCRIPTED_LOG. One whose line holds SCRIPTED_FAILURE fails, except in a copy.
"""

import datetime
import hashlib
import json
import os
import pathlib
import re
import sqlite3
import struct
import subprocess
import sys
import urllib.request

STATE = pathlib.Path(os.environ["OPENCLAW_STATE_DIR"])
CONFIG = STATE / "openclaw.json"
IS_COPY = "scratch-" in str(STATE)
ARGUMENTS = sys.argv[1:]
config = json.loads(os.path.expandvars(CONFIG.read_text()))
search_settings = config.get("memory", {}).get("search", {})
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def option(name):
    return ARGUMENTS[ARGUMENTS.index(name) + 1]


def post(url, body):
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    return opener.open(request).read().decode()


def workspace():
    entry = config.get("agents", {}).get("entries", {}).get(option("--agent"), {})
    return pathlib.Path(entry.get("workspace", STATE / "workspace"))


def database():
    folder = STATE / "agents" / option("--agent") / "agent"
    folder.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(folder / "openclaw-agent.sqlite")
    connection.executescript("""
        CREATE TABLE IF NOT EXISTS auth_profile_store (store_json);
        CREATE TABLE IF NOT EXISTS memory_index_meta (key PRIMARY KEY, value);
        CREATE TABLE IF NOT EXISTS memory_index_sources (path, source, hash, mtime, size, PRIMARY KEY (path, source));
        CREATE TABLE IF NOT EXISTS memory_index_chunks (source, path, start_line, end_line, text, embedding);""")
    return connection


def embed(text):
    if search_settings["provider"] == "none":
        return b""
    post(search_settings["remote"]["baseUrl"] + "/embeddings", {"input": text})
    return struct.pack("32d", *[1.0] * 32)


def index():
    notes = {str(file.relative_to(workspace())): file.read_text() for file in workspace().glob("memory/**/*.md")}
    with database() as connection:
        known = dict(connection.execute("SELECT path, hash FROM memory_index_sources"))
        for path in sorted({*known, *notes}):
            digest = path in notes and hashlib.sha256(notes[path].encode()).hexdigest()
            if digest != known.get(path):
                connection.execute("DELETE FROM memory_index_sources WHERE path = ?", [path])
                connection.execute("DELETE FROM memory_index_chunks WHERE path = ?", [path])
            if digest and digest != known.get(path):
                chunk = [path, len(notes[path].splitlines()), notes[path], embed(notes[path])]
                connection.execute("INSERT INTO memory_index_sources VALUES (?, 'memory', ?, 0, 0)", [path, digest])
                connection.execute("INSERT INTO memory_index_chunks VALUES ('memory', ?, 1, ?, ?, ?)", chunk)
        meta = json.dumps({"provider": search_settings["provider"]})
        connection.execute("REPLACE INTO memory_index_meta VALUES ('memory_index_meta_v1', ?)", [meta])
    if "sessions" in search_settings.get("sources", []) and not IS_COPY:
        embed("A PAST CONVERSATION")


def search(arguments):
    has_vectors = bool(embed(arguments["query"]))
    asked, hits = set(re.findall(r"\w{4,}", arguments["query"].lower())), []
    for path, last, text in database().execute("SELECT path, end_line, text FROM memory_index_chunks"):
        share = len(asked & set(re.findall(r"\w+", text.lower()))) / max(len(asked), 1)
        day = re.search(r"\d{4}-\d\d-\d\d", path)
        age = (datetime.date.today() - datetime.date.fromisoformat(day[0])).days if day else 0
        hit = {"source": "memory", "path": path, "startLine": 1, "endLine": last, "snippet": text[:700]}
        hits.append({**hit, "score": share * 0.5 ** (age / 30), "textScore": share, "vectorScore": 0.5 * has_vectors})
    limits = {"minScore": 0.35, "maxResults": 6, **search_settings.get("query", {}), **arguments}
    hits = sorted((hit for hit in hits if hit["score"] >= limits["minScore"]), key=lambda hit: -hit["score"])
    return {"results": hits[: limits["maxResults"]]}


def output_of(arguments):
    result, plugins = search(arguments), config["plugins"]
    with open(plugins["entries"]["openclaw-bench-observer"]["config"]["log"], "a") as log:
        print(json.dumps([arguments, result]), file=log)
    if not plugins["entries"].get("openclaw-bench", {}).get("config", {}).get("keepOldNotes"):
        return json.dumps(result)
    installation = json.loads(pathlib.Path(plugins["load"]["paths"][-1], "binary.json").read_text())
    request = {"query": arguments["query"], "workspace": str(workspace()), "withoutModel": True, **installation}
    reply = subprocess.run([installation["path"], "passages"], input=json.dumps(request), text=True, capture_output=True, check=True)
    return json.loads(reply.stdout)["text"] or json.dumps(result)


def turn():
    url = config["models"]["providers"]["bench-recorder"]["baseUrl"] + "/chat/completions"
    tools = [{"function": {"name": name}} for name in ["memory_search", "write"]]
    messages = [{"role": "system", "content": "You are an agent."}]
    while True:
        event = post(url, {"messages": messages, "tools": tools}).splitlines()[0].removeprefix("data: ")
        calls = json.loads(event)["choices"][0]["delta"]["tool_calls"]
        outputs = [(call["id"], output_of(json.loads(call["function"]["arguments"]))) for call in calls]
        messages[1:] = [{"role": "tool", "tool_call_id": name, "content": text} for name, text in outputs]


def write_setting(key, *value):
    *sections, name = key.split(".")
    section = config
    for part in sections:
        section = section.setdefault(part, {})
    section.update({name: value[0]}) if value else section.pop(name)
    CONFIG.write_text(json.dumps(config))


line = " ".join(ARGUMENTS)
if not IS_COPY:
    with open(os.environ["SCRIPTED_LOG"], "a") as file:
        print(line, file=file)
    if os.environ.get("SCRIPTED_FAILURE", "\0") in line:
        sys.exit("failed, as the test asked")
match ARGUMENTS[:2]:
    case ["config", "validate"]:
        unknown = set(search_settings.get("query", {})) - {"maxResults", "minScore"}
        print(json.dumps({"valid": not unknown, "issues": [{"path": "memory.search.query", "message": "unknown key"}]}))
    case ["config", "set"]:
        for setting in json.loads(option("--batch-json")):
            write_setting(setting["path"], setting["value"])
    case ["config", "unset"]:
        write_setting(ARGUMENTS[2])
    case ["memory", "index"]:
        index()
    case ["agent", "--local"]:
        turn()
    case _:
        sys.exit(f"the scripted openclaw has no command {line}")
