"""A loopback embedding server for tests, running the real all-MiniLM-L6-v2.

Needs onnxruntime, huggingface_hub and tokenizers 1.0 or later.
Prints its port as the first line of stdout and exits when stdin closes.

    POST /v1/embeddings   OpenAI's format
    POST /embed           {"texts": [...]} -> {"embeddings": [...]}
    GET  /texts           every text received so far, repeats included
"""

from __future__ import annotations

import json
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, Truncation

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256


class Encoder:
    """Embeds texts and remembers which ones it was given."""

    def __init__(self) -> None:
        tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        # The system under test needs the other cores.
        options.intra_op_num_threads = 1
        self._model = onnxruntime.InferenceSession(
            hf_hub_download(REPOSITORY, "onnx/model.onnx"),
            options,
            providers=["CPUExecutionProvider"],
        )
        self._lock = threading.Lock()
        self._vectors: dict[str, list[float]] = {}
        self._received: list[str] = []

    def embed(self, texts: list[str]) -> list[list[float]]:
        with self._lock:
            self._received.extend(texts)
            for text in texts:
                if text not in self._vectors:
                    self._vectors[text] = self._encode(text)
            return [self._vectors[text] for text in texts]

    def received(self) -> list[str]:
        with self._lock:
            return list(self._received)

    def _encode(self, text: str) -> list[float]:
        # One text at a time: no padding, so a vector never depends on its batch.
        encoding = self._tokenizer.encode(text, padding=None, truncation=Truncation(MAX_TOKENS))
        ids = np.array([encoding.ids], dtype=np.int64)
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = self._model.run(None, inputs)[0][0].mean(axis=0)
        return [float(value) for value in mean / np.linalg.norm(mean)]


def text_list(value: object) -> list[str]:
    """Accept one text or a list of them."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return value
    raise TypeError("expected a text or a list of texts")


class Handler(BaseHTTPRequestHandler):
    encoder: Encoder

    def do_GET(self) -> None:
        if self.path == "/texts":
            self._reply(self.encoder.received())
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers.get("Content-Length", "0"))))
            if self.path == "/v1/embeddings":
                vectors = self.encoder.embed(text_list(request["input"]))
                data = [
                    {"object": "embedding", "index": index, "embedding": vector}
                    for index, vector in enumerate(vectors)
                ]
                self._reply({"object": "list", "model": request.get("model"), "data": data})
            elif self.path == "/embed":
                self._reply({"embeddings": self.encoder.embed(text_list(request["texts"]))})
            else:
                self.send_error(HTTPStatus.NOT_FOUND)
        except (KeyError, TypeError, ValueError):
            self.send_error(HTTPStatus.BAD_REQUEST)

    def log_message(self, format: str, *args: object) -> None:
        """Keep test output free of a line per request."""

    def _reply(self, value: object) -> None:
        body = json.dumps(value).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    Handler.encoder = Encoder()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
