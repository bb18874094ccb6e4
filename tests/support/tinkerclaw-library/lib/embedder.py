"""Embeds a text as its hashed words. STAND_IN_NO_EMBEDDER=1 acts as if no model were installed."""

from __future__ import annotations

import math
import os
import re
import zlib

EMBEDDING_DIM = 384


def embed(text: str) -> list[float]:
    if os.environ.get("STAND_IN_NO_EMBEDDER") == "1":
        raise ModuleNotFoundError("No module named 'sentence_transformers'")
    vector = [0.0] * EMBEDDING_DIM
    for word in set(re.findall(r"\w+", text.lower())):
        vector[zlib.crc32(word.encode()) % EMBEDDING_DIM] += 1.0
    length = math.hypot(*vector) or 1.0
    return [value / length for value in vector]
