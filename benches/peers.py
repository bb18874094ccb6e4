"""The programs that the benchmarks are timed against. Needs the packages in .ci/requirements.txt.

peers.py onnx THREADS     reads a JSON list of texts; prints the best seconds to embed them all
peers.py trec QRELS RUN   prints the mean nDCG@10
"""

from __future__ import annotations

import json
import sys
import time

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REPEATS = 3


def onnx(threads: int) -> float:
    """Gives ONNX Runtime its best case: texts sorted by length, and the fastest of several batch sizes."""
    import numpy as np
    import onnxruntime  # type: ignore[import-untyped]
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer, Truncation

    texts: list[str] = json.load(sys.stdin)
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json")).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"), options)

    def seconds(batch_size: int) -> float:
        started = time.perf_counter()
        encoded = sorted((tokenizer.encode(text, padding=None, truncation=Truncation(256)).ids for text in texts), key=len)
        for start in range(0, len(encoded), batch_size):
            batch = encoded[start : start + batch_size]
            ids = np.array([[*row, *[0] * (len(batch[-1]) - len(row))] for row in batch], dtype=np.int64)
            mask = (ids > 0).astype(np.int64)
            states = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
            (states[0] * mask[:, :, None].astype(np.float32)).sum(axis=1)
        return time.perf_counter() - started

    return min(seconds(batch_size) for batch_size in (4, 8, 32) for _ in range(REPEATS))


def trec(qrels_path: str, run_path: str) -> float:
    import pytrec_eval

    with open(qrels_path, encoding="utf-8") as qrels, open(run_path, encoding="utf-8") as run:
        measures = {"ndcg_cut.10", "map_cut.10", "recip_rank", "P.10", "recall.10", "success.10"}
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), measures)
        scores = evaluator.evaluate(pytrec_eval.parse_run(run))
    return float(sum(query["ndcg_cut_10"] for query in scores.values()) / len(scores))


if __name__ == "__main__":
    print(onnx(int(sys.argv[2])) if sys.argv[1] == "onnx" else trec(sys.argv[2], sys.argv[3]))
