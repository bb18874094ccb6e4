"""Writes 150 days of notes round the facts in one of this folder's lists: stores.py LIST STYLE SEED OUT.

STYLE is `items`, `records` or `prose`. OUT gets workspace/ and questions.json.
Each subject is also mentioned on eight days with no fact, before and after.
"""

import datetime
import json
import pathlib
import random
import re
import sys

DAYS = 150
LABELS = ["Checked", "Action", "Result", "Note", "Also", "Later"]


def section(lines: list[str], style: str) -> str:
    if style == "records":
        return "".join(f"**{LABELS[place % len(LABELS)]}**: {line}\n\n" for place, line in enumerate(lines))
    if style == "prose":
        return " ".join(f"{line}." for line in lines) + "\n"
    return "".join(f"- {line}\n" for line in lines)


def write(source: pathlib.Path, style: str, seed: int, out: pathlib.Path) -> None:
    rng = random.Random(seed)
    rows = [line.split(" | ") for line in source.read_text().splitlines() if not line.startswith("#")]
    headings, chatter, routine = (row[1:] for row in rows[:3])
    days = [[rng.choice(routine).format(n=rng.randrange(2, 900)) for _ in range(8)] for _ in range(DAYS)]
    numbers = iter(rng.sample(range(10_000, 100_000), 5_000))
    questions = []
    for kind, subject, query, *lines in rows[3:]:
        for day in rng.sample(range(DAYS), 8):
            days[day].append(rng.choice(chatter).format(subject))
        if kind == "count":
            dates = sorted(rng.sample(range(rng.randrange(DAYS - 60, DAYS)), 50))
            lines = [rng.choice(lines).format(n=next(numbers)) for _ in dates]
        else:
            dates = sorted(rng.sample(range(DAYS), len(lines)))
        for day, line in zip(dates, lines):
            days[day].append(line.replace("[[", "").replace("]]", ""))
        *stale, expect = (re.findall(r"\[\[(.*?)]]", line)[0] for line in lines)
        questions.append({"kind": kind, "query": query, "expect": expect, "stale": stale})

    (out / "workspace/memory").mkdir(parents=True)
    for day, lines in enumerate(days):
        rng.shuffle(lines)
        date = datetime.date.today() - datetime.timedelta(DAYS - 1 - day)
        sections = [section(lines[start::3], style) for start in range(3)]
        text = "".join(f"\n## {heading}\n{items}" for heading, items in zip(rng.sample(headings, 3), sections))
        (out / f"workspace/memory/{date}.md").write_text(f"# {date}\n{text}")
    (out / "questions.json").write_text(json.dumps(questions, ensure_ascii=False, indent=1))


if __name__ == "__main__":
    write(pathlib.Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), pathlib.Path(sys.argv[4]))
