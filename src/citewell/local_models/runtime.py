"""Runs a pulled model. Everything here blocks, and uses only the calling thread."""

import functools
import threading
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from citewell.errors import FailedPrecondition

from .catalog import LocalModel

_LONGEST_TEXT = 4000
_loading = threading.Lock()


class Runner:
    """Safe to share between threads."""

    def __init__(self, folder: Path, max_tokens: int) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])

    def run(self, text: str, pair: str | None = None) -> NDArray[np.float32]:
        """A unit vector or logits, as the model's head has it."""
        encoded = self._tokenizer.encode(text[:_LONGEST_TEXT], pair and pair[:_LONGEST_TEXT])
        inputs = {"ids": np.array([encoded.ids], np.int64), "types": np.array([encoded.type_ids], np.int64)}
        result: NDArray[np.float32] = self._session.run(None, inputs)[0][0]
        return result


def load(model: LocalModel) -> Runner:
    """A process loads each model once, whichever of its services ask."""
    try:
        with _loading:
            return _load(model.folder, model.max_tokens)
    except Exception as error:  # Neither library has an error class of its own.
        raise FailedPrecondition(
            f"The local model {model.repository} cannot be loaded; run `citewell models pull --force`.",
            reason="LOCAL_MODEL_DAMAGED",
        ) from error


@functools.cache
def _load(folder: Path, max_tokens: int) -> Runner:
    onnxruntime.disable_telemetry_events()
    return Runner(folder, max_tokens)
