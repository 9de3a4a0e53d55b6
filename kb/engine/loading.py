"""Loading the encoder on a thread of its own, so that nothing waits for a download."""

import logging
import threading
import time
from functools import cache
from importlib.util import find_spec

from kb.engine.encoder import Encoder
from kb.protocol.text import cut, one_line

logger = logging.getLogger(__name__)

RETRY_SECONDS = 600
_EXTRA = ("huggingface_hub", "onnxruntime", "tokenizers")


class Loader:
    def __init__(self, model: str) -> None:
        self.model = model
        self.problem: str | None = None
        self._encoder: Encoder | None = None
        self._thread: threading.Thread | None = None
        self._next_try = 0.0
        self._told = False
        self._lock = threading.Lock()

    def encoder(self, *, wait: float = 0) -> Encoder | None:
        """The encoder if it is ready within `wait` seconds. Starts loading it when that is due."""
        with self._lock:
            if self._encoder is None and time.monotonic() >= self._next_try:
                self._start()
        if self._thread:
            self._thread.join(wait)
        return self._encoder

    def untold_problem(self) -> str | None:
        """Why there is no encoder. Only the first caller is told, so that the notice is shown once."""
        with self._lock:
            if self._told or not self.problem:
                return None
            self._told = True
            return self.problem

    def _start(self) -> None:
        self._next_try = float("inf")
        if all(map(find_spec, _EXTRA)):
            self._thread = threading.Thread(target=self._load, name="load-encoder", daemon=True)
            self._thread.start()
        else:
            self._fail("the extra thermite-kb[semantic] is not installed")

    def _load(self) -> None:
        try:
            self._encoder, self.problem = Encoder(self.model), None
        except Exception as error:  # the hub, the tokenizer and the runtime share no base class
            self._fail(f"the model {self.model} could not be loaded ({cut(one_line(str(error)), 200)})")
            self._next_try = time.monotonic() + RETRY_SECONDS

    def _fail(self, problem: str) -> None:
        if self.problem is None:
            logger.warning("ranked search goes by words alone: %s", problem)
        self.problem = problem


@cache
def loader_of(model: str) -> Loader:
    return Loader(model)
