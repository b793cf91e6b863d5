"""What one language changes in a shared model: a gate for every head, and perhaps for neurons and the output layer."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash
from numpy.typing import ArrayLike

from headprune.artifacts.files import StrPath, atomic, read_json, write_json
from headprune.artifacts.fingerprints import fingerprint
from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.errors import InputError

# Version 2 adds `neurons`, `output` and `label_piece`, and version 3 `weights`.
FORMAT_VERSION = 3


@dataclass(frozen=True, eq=False)
class OutputChange:
    """What is added to the parameters of an encoder's output layer."""

    bias: np.ndarray
    weight: np.ndarray | None
    """[labels, features]. None leaves the weight as it is."""
    original: tuple[str, ...]
    """Fingerprints of the weight that the change was fitted to."""


@dataclass(frozen=True, eq=False)
class Mask:
    """`gates` is layers × heads: 1 leaves a head as it is, and 0 switches it off."""

    gates: np.ndarray
    model: ModelIdentity
    about: dict[str, Any] = field(default_factory=dict)
    """How the mask was chosen."""
    replicates: tuple[np.ndarray, ...] = ()
    """Further draws of a random mask. Each test example meets `gates` or one of these."""
    neurons: np.ndarray | None = None
    """Layers × neurons: gates on the feed-forward neurons, after the activation."""
    output: OutputChange | None = None
    label_piece: str | None = None
    """The token at which to read a word's tag, where that differs from the study's setting."""
    weights: dict[str, np.ndarray] | None = None
    """By name, the tuned weights that replace the model's. They are saved in a safetensors file beside the mask's."""

    @property
    def pruned(self) -> int:
        """The number of closed heads."""
        return int((self.gates == 0).sum())

    def save(self, path: StrPath) -> None:
        record = {"model": self.model.to_record(), "about": self.about, "gates": self.gates.tolist()}
        if self.replicates:
            record["replicates"] = [gates.tolist() for gates in self.replicates]
        parts: dict[str, Any] = {}
        if self.neurons is not None:
            parts["neurons"] = _listed(self.neurons)
        if output := self.output:
            weight = None if output.weight is None else _listed(output.weight)
            parts["output"] = {"bias": _listed(output.bias), "weight": weight, "original": output.original}
        if self.label_piece:
            parts["label_piece"] = self.label_piece
        if self.weights:
            with atomic(_weights_file(path)) as scratch:
                scratch.write_bytes(safetensors.numpy.save(self.weights))
            parts["weights"] = _weights_fingerprint(self.weights)
        write_json(path, record | parts, FORMAT_VERSION)

    @classmethod
    def load(cls, path: StrPath) -> "Mask":
        record = read_json(path, FORMAT_VERSION)
        try:
            model = ModelIdentity.from_record(record["model"])
            draws = [record["gates"], *record.get("replicates", [])]
            neurons, output = _finite(record["neurons"]) if "neurons" in record else None, None
            if stored := record.get("output"):
                weight = None if stored["weight"] is None else _finite(stored["weight"])
                output = OutputChange(_finite(stored["bias"]), weight, tuple(stored["original"]))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a whole mask file ({error!r}). Use a file from masks/.") from error
        gates, *replicates = (checked_gates(draw, model.layout, str(path)) for draw in draws)
        weights = _read_weights(Path(path), record["weights"]) if "weights" in record else None
        about, label_piece = record.get("about", {}), record.get("label_piece")
        return cls(gates, model, about, tuple(replicates), neurons, output, label_piece, weights)


def _weights_file(path: StrPath) -> Path:
    """The mask's whole name stays in it, so that a mask called model.json spares a checkpoint's weights."""
    return Path(f"{path}.safetensors")


def _read_weights(path: Path, expected: str) -> dict[str, np.ndarray]:
    file = _weights_file(path)
    with suppress(OSError, safetensors.SafetensorError):
        weights = safetensors.numpy.load_file(file)
        if _weights_fingerprint(weights) == expected:
            return weights
    raise InputError(f"{path} needs its own {file.name} beside it. Copy the two files together.")


def _weights_fingerprint(weights: dict[str, np.ndarray]) -> str:
    return fingerprint({name: xxhash.xxh3_64_hexdigest(each.tobytes()) for name, each in weights.items()})


def open_mask(model: ModelIdentity) -> Mask:
    """The mask that changes nothing."""
    return Mask(np.ones(model.layout.shape, np.float32), model)


def mask_fingerprint(mask: Mask) -> str:
    """Of all that the mask does to a model's answers."""
    arrays = mask.gates, mask.neurons, *((mask.output.bias, mask.output.weight) if mask.output else ())
    numbers = [None if each is None else each.astype(np.float32).tolist() for each in arrays]
    return fingerprint(numbers, mask.label_piece, *([_weights_fingerprint(mask.weights)] if mask.weights else []))


def _listed(numbers: np.ndarray) -> list[Any]:
    """With the fewest digits that give each fp32 number back."""
    return numbers.astype(np.float32).astype(str).astype(float).tolist()


def _finite(numbers: ArrayLike) -> np.ndarray:
    return np.asarray_chkfinite(numbers, dtype=np.float32)


def checked_gates(gates: ArrayLike, layout: Layout, name: str) -> np.ndarray:
    """The gates as an array that fits the layout. `name` is for the message if they do not."""
    cure = f"Give {layout.layers} rows (layers) of {layout.heads} finite numbers (heads)."
    try:
        array = np.asarray(gates, dtype=np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: the gates are not a table of numbers. {cure}") from error
    if array.shape != layout.shape:
        raise InputError(f"{name}: the gates have the shape {array.shape}, which does not fit the model. {cure}")
    if not np.isfinite(array).all():
        raise InputError(f"{name}: a gate is not finite. {cure}")
    return array


def gates_closing(heads: ArrayLike, layout: Layout, gate: float = 0) -> np.ndarray:
    """Gates with these heads, given by flat index, closed or set to another `gate`."""
    gates = np.ones(layout.size, np.float32)
    gates[np.asarray(heads, dtype=int)] = gate
    return gates.reshape(layout.shape)
