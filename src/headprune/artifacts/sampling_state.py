"""Sampling state: every measurement made so far, so that none is made twice."""

import logging
import time
import zipfile
from pathlib import Path

import numpy as np

from headprune.artifacts.files import atomic, check_version, remove_partials

FORMAT_VERSION = 1
SAVE_EVERY_SECONDS = 15.0

log = logging.getLogger(__name__)


class SamplingState:
    """Named arrays of draws × heads, NaN where nothing is measured yet.

    An estimator's draws follow from its seed, so it replays its decisions from the start and measures only the gaps.
    Resuming, raising a budget and merging shards are all that one replay.
    """

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._measurements: dict[str, np.ndarray] = {}
        self._costs: dict[str, np.ndarray] = {}
        self._saved_at = time.monotonic()
        if path:
            remove_partials(path)
        if path and path.exists():
            try:
                self.absorb(path)
            except (zipfile.BadZipFile, OSError, EOFError, KeyError, NotImplementedError) as error:
                log.warning("%s is damaged (%s), so sampling starts again.", path, error)

    def measurements(self, name: str, draws: int, heads: int) -> np.ndarray:
        """A writable view of that array's first `draws` rows."""
        known = self._measurements.get(name, np.empty((0, heads), np.float32))
        if len(known) < draws:
            gap = np.full((draws - len(known), heads), np.nan, np.float32)
            known = self._measurements[name] = np.concatenate([known, gap])
        return known[:draws]

    def charge(self, job: str, flops: float, seconds: float) -> None:
        """Note the cost of new measurements, and save if it is time. Each run has its own `job`, so sums merge."""
        self._costs[job] = self._costs.get(job, np.zeros(2)) + np.array([flops, seconds])
        if time.monotonic() - self._saved_at > SAVE_EVERY_SECONDS:
            self.save()

    @property
    def cost(self) -> dict[str, float]:
        """FLOPs and seconds, over all the jobs that measured anything."""
        flops, seconds = sum(self._costs.values(), np.zeros(2))
        return {"flops": float(flops), "seconds": float(seconds)}

    def absorb(self, path: Path) -> None:
        """Fills the gaps from a saved one."""
        arrays = {}
        with zipfile.ZipFile(path) as archive:
            if damaged := archive.testzip():
                raise zipfile.BadZipFile(f"bad checksum for {damaged}")
            for entry in archive.namelist():
                with archive.open(entry) as handle:
                    arrays[entry.removesuffix(".npy")] = np.lib.format.read_array(handle, allow_pickle=False)
        check_version(path, {"format_version": int(arrays.pop("format_version"))}, FORMAT_VERSION)
        for key, array in arrays.items():
            kind, _, name = key.partition(":")
            if kind == "cost":
                self._costs[name] = np.maximum(array, self._costs.get(name, 0))
            else:
                own = self.measurements(name, *array.shape)
                np.copyto(own, array, where=np.isnan(own))

    def save(self, path: Path | None = None) -> None:
        if target := path or self.path:
            arrays = {f"sheet:{name}": measurements for name, measurements in self._measurements.items()}
            arrays |= {f"cost:{job}": cost for job, cost in self._costs.items()}
            with atomic(target) as scratch, scratch.open("wb") as handle:
                np.savez(handle, format_version=FORMAT_VERSION, allow_pickle=False, **arrays)
        self._saved_at = time.monotonic()
