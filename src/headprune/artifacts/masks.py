"""A gate for every head of one model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from headprune.artifacts.files import StrPath, read_json, write_json
from headprune.artifacts.heads import Layout, ModelIdentity
from headprune.errors import InputError

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Mask:
    """`gates` is layers × heads: 1 leaves a head as it is, and 0 switches it off."""

    gates: np.ndarray
    model: ModelIdentity
    about: dict[str, Any] = field(default_factory=dict)
    """How the mask was chosen."""
    replicates: tuple[np.ndarray, ...] = ()
    """Further draws of a random mask. The baseline's score is the mean over `gates` and these."""

    @property
    def pruned(self) -> int:
        """The number of closed heads."""
        return int((self.gates == 0).sum())

    def save(self, path: StrPath) -> None:
        record = {"model": self.model.to_record(), "about": self.about, "gates": self.gates.tolist()}
        if self.replicates:
            record["replicates"] = [gates.tolist() for gates in self.replicates]
        write_json(path, record, FORMAT_VERSION)

    @classmethod
    def load(cls, path: StrPath) -> "Mask":
        record = read_json(path, FORMAT_VERSION)
        try:
            model = ModelIdentity.from_record(record["model"])
            draws = [record["gates"], *record.get("replicates", [])]
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is not a whole mask file ({error!r}). Use a file from masks/.") from error
        gates, *replicates = (checked_gates(draw, model.layout, str(path)) for draw in draws)
        return cls(gates, model, record.get("about", {}), tuple(replicates))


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
