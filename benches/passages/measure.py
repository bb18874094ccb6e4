"""Asks each store's questions through the command that the plugin runs: measure.py BINARY STORE...

A store is a folder with workspace/ and questions.json. The model must have been downloaded. Needs Unix.
"""

import json
import os
import pathlib
import statistics
import subprocess
import sys
import tempfile


def search(binary: str, request: dict[str, object]) -> tuple[str, float, float]:
    """The text that the model would read, the CPU seconds, and the peak memory in MB."""
    with subprocess.Popen([binary, "passages"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        with child.stdin:
            child.stdin.write(json.dumps(request).encode())
        reply = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    assert reply["failure"] is None, reply["failure"]
    return reply["text"] or "", usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def fill(binary: str, request: dict[str, object], cache: pathlib.Path) -> None:
    """Each search computes some of the vectors that are missing."""
    sizes = [-2, -1]
    while sizes[-1] != sizes[-2]:
        search(binary, {**request, "query": "anything"})
        sizes.append(sum(file.stat().st_size for file in cache.glob("passages/*/vectors")))


def measure(binary: str, store: pathlib.Path, with_model: bool, cache: pathlib.Path) -> str:
    request: dict[str, object] = {"workspace": str(store.resolve() / "workspace"), "withoutModel": not with_model, "cacheHome": str(cache)}
    fill(binary, request, cache)
    questions = json.loads((store / "questions.json").read_text())
    texts, seconds, megabytes = zip(*(search(binary, {**request, "query": question["query"]}) for question in questions))
    found = replaced = alone = 0
    for question, text in zip(questions, texts):
        stale = question.get("stale") or []
        stale = [stale] if isinstance(stale, str) else stale
        is_found = question["expect"].lower() in text.lower()
        found += is_found
        replaced += bool(stale)
        alone += not is_found and any(old in text for old in stale)
    return (
        f"{found} of {len(questions)} shown; outdated alone in {alone} of {replaced}; at most {max(map(len, texts))} characters; "
        f"{statistics.median(seconds):.3f} s (at most {max(seconds):.3f}); {max(megabytes):.0f} MB"
    )


if __name__ == "__main__":
    for name in sys.argv[2:]:
        for with_model in (False, True):
            with tempfile.TemporaryDirectory() as cache:
                result = measure(sys.argv[1], pathlib.Path(name), with_model, pathlib.Path(cache))
            print(f"{name}, {'with the model' if with_model else 'by keywords'}: {result}", flush=True)
