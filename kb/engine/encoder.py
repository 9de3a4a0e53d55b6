"""A local sentence encoder: an ONNX model and its tokenizer, from the `semantic` extra."""

import hashlib
import logging
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from kb.engine.exiting import finished_before_exit
from kb.protocol.text import storable

MAX_TOKENS = 256
# A longer text is cut before it is tokenized, which saves time: MAX_TOKENS holds far less than this.
_MAX_CHARACTERS = 4_000
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")

Vector = NDArray[np.int8]

# ONNX Runtime, the hub's client and its Xet downloader report to their makers unless these are set
# before they are imported.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")


class Encoder:
    """Loads `model`, a folder or a name on the Hugging Face hub, which may take a download."""

    def __init__(self, model: str) -> None:
        vocabulary, weights = _find(model, "tokenizer.json"), _find(model, *_WEIGHTS)
        with finished_before_exit():
            import onnxruntime
            import tokenizers

            tokenizer = tokenizers.Tokenizer.from_file(str(vocabulary))
            tokenizer.truncation = tokenizers.Truncation(max_length=MAX_TOKENS)
            tokenizer.padding = None
            self._tokenizer = tokenizer.compile()

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads = 1  # the other cores are for reports and searches
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._inputs = [argument.name for argument in self._session.get_inputs()]
        self.encode("")  # so that a model that is no sentence encoder fails now, not during a search

        # Vectors are comparable only when the same weights made them, whatever the model is called.
        with weights.open("rb") as file:
            self.fingerprint = hashlib.file_digest(file, "sha256").hexdigest()[:32]

    def encode(self, text: str) -> Vector:
        """The mean of the text's token states, scaled to the range of int8.

        One text at a time: an int8 model scales by the whole batch, so a text's vector would
        otherwise depend on its neighbours.
        """
        with finished_before_exit():
            tokens = self._tokenizer.encode(storable(text[:_MAX_CHARACTERS]))
        offered = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {name: np.array([offered[name]], dtype=np.int64) for name in self._inputs}
        with finished_before_exit():
            states = self._session.run(None, feed)[0]
        mean = states.reshape(len(tokens.ids), states.shape[-1]).mean(axis=0)
        return np.round(mean * 127 / np.abs(mean).max()).astype(np.int8)


def _find(model: str, *names: str) -> Path:
    """The first of `names` that the model has. The hub is asked only when none is on this machine."""
    import huggingface_hub as hub
    from huggingface_hub.utils import disable_progress_bars

    folder = Path(model).expanduser()
    if folder.is_absolute() or folder.is_dir():
        found = (folder / name for name in names if (folder / name).is_file())
    elif cached := [
        path for name in names if isinstance(path := hub.try_to_load_from_cache(model, name), str)
    ]:
        return Path(cached[0])
    else:
        # The hub's client would print each retry, and a progress bar, outside the log's format.
        # The loader logs a failure once.
        logging.getLogger("huggingface_hub").handlers.clear()
        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
        disable_progress_bars()
        offered = hub.list_repo_files(model)
        found = (Path(hub.hf_hub_download(model, name)) for name in names if name in offered)
    if path := next(found, None):
        return path
    raise FileNotFoundError(f"{model} has no {' or '.join(names)}")
