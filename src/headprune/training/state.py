"""Training state on disk: the step, the tensors that learn, and the optimiser."""

import logging
import pickle
import time
from pathlib import Path
from typing import Any

import torch

from headprune.artifacts.files import atomic, check_version, remove_partials

FORMAT_VERSION = 1
SAVE_EVERY_SECONDS = 45.0

log = logging.getLogger(__name__)


class TrainingState:
    """Without a path, nothing is kept."""

    def __init__(self, path: Path | None, weights: dict[str, Any], optimizer: torch.optim.Optimizer) -> None:
        self._path, self._weights, self._optimizer = path, weights, optimizer
        self._saved_at = time.monotonic()

    def restore(self) -> int:
        """Loads what was saved into the weights and the optimiser, and returns the number of finished steps."""
        if not self._path:
            return 0
        remove_partials(self._path)
        if not self._path.exists():
            return 0
        try:
            record = torch.load(self._path, map_location="cpu", weights_only=True)
        except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
            log.warning("%s is damaged, so training starts again.", self._path)
            return 0
        check_version(self._path, record, FORMAT_VERSION)
        with torch.no_grad():
            for name, weight in self._weights.items():
                weight.copy_(record["weights"][name])
        if record["optimizer"]:
            self._optimizer.load_state_dict(record["optimizer"])
        log.info("Resuming after step %d.", record["step"])
        return record["step"]

    def save_if_due(self, step: int, finished: bool) -> None:
        """`step` counts the finished steps. A finished run needs no optimiser."""
        if not self._path or not (finished or time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS):
            return
        record = {"format_version": FORMAT_VERSION, "step": step, "weights": self._weights}
        with atomic(self._path) as scratch, scratch.open("wb") as handle:
            try:
                torch.save({**record, "optimizer": None if finished else self._optimizer.state_dict()}, handle)
            except RuntimeError as error:
                # torch hides a full disk behind an error from closing its archive.
                raise (error.__context__ if isinstance(error.__context__, OSError) else error) from None
        self._saved_at = time.monotonic()
