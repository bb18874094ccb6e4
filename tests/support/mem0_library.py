"""Uses the real Mem0 library as its owner would: CONFIG USER add|search TEXT..."""

import json
import sys
from pathlib import Path

from mem0 import Memory

config, user, action, *texts = sys.argv[1:]
memory = Memory.from_config(json.loads(Path(config).read_text()))
if action == "add":
    found = [memory.add(text, user_id=user, infer=False) for text in texts]
else:
    found = [memory.search(text, filters={"user_id": user}, top_k=5) for text in texts]
print(json.dumps([[item["id"] for item in reply["results"]] for reply in found]), flush=True)
# While its input is open, it holds the store's lock, as a running agent does.
sys.stdin.read()
memory.vector_store.client.close()
