"""Times a search among 2,000 and 20,000 passages: speed.py BINARY. Both models must have been downloaded.

The notes are made-up words at Zipf's frequencies, in Latin or Cyrillic letters. Their cached vectors are random, which spares a
quarter of an hour and makes a search no faster. So this file knows the cache's format.
"""

import datetime
import hashlib
import itertools
import pathlib
import random
import statistics
import string
import sys
import tempfile
import zlib

from measure import search

SCRIPTS = {
    "Latin": (string.ascii_lowercase, "all-MiniLM-L6-v2@1110a243"),
    "Cyrillic": ("абвгдежзиклмнопрстуфхцчшыя", "paraphrase-multilingual-MiniLM-L12-v2@e8f8c211"),
}
IN_A_NOTE = 50


def write(folder: pathlib.Path, size: int, script: str) -> list[str]:
    """Returns some queries."""
    rng, (letters, model) = random.Random(1), SCRIPTS[script]
    words = ["the", "and", "for"] + ["".join(rng.choices(letters, k=rng.randrange(3, 10))) for _ in range(40_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    items = [f"- {' '.join(rng.choices(words, cum_weights=weights, k=30))} {rng.randrange(10_000)}" for _ in range(size)]
    (folder / "workspace/memory").mkdir(parents=True)
    for age in range(size // IN_A_NOTE):
        note = folder / f"workspace/memory/{datetime.date.today() - datetime.timedelta(age)}.md"
        note.write_text("## Work\n" + "\n".join(items[age * IN_A_NOTE : (age + 1) * IN_A_NOTE]))
    records = (hashlib.sha256(f"{model}Work\n{item}".encode()).digest()[:16] + rng.randbytes(384) for item in items)
    cache = folder / "passages" / hashlib.sha256(bytes(folder / "workspace")).hexdigest()[:16]
    cache.mkdir(parents=True)
    (cache / "vectors").write_bytes(b"".join(record + zlib.crc32(record).to_bytes(4, "little") for record in records))
    return [" ".join(item.split()[1:9]) for item in rng.sample(items, 9)]


if __name__ == "__main__":
    for size, script in itertools.product((2_000, 20_000), SCRIPTS):
        with tempfile.TemporaryDirectory() as name:
            folder = pathlib.Path(name).resolve()
            queries = write(folder, size, script)
            # A search without the model empties the cache, so those come last.
            for with_model in (True, False):
                request = {"workspace": str(folder / "workspace"), "cacheHome": str(folder), "withoutModel": not with_model}
                _, seconds, megabytes = zip(*(search(sys.argv[1], {**request, "query": query}) for query in queries))
                how = "with the model" if with_model else "by keywords"
                print(f"{size} passages, {script}, {how}: {statistics.median(seconds):.3f} s, {max(megabytes):.0f} MB", flush=True)
