"""How heads are addressed, and which model they belong to."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

StackName = Literal["encoder", "decoder", "cross"]


@dataclass(frozen=True)
class Layout:
    """The heads of a model. Gates have a row per layer, stack after stack, and flat indices run along the rows."""

    stacks: tuple[tuple[StackName, int], ...]
    """Each stack's name and number of layers."""
    heads: int
    """Heads per layer."""

    @property
    def layers(self) -> int:
        return sum(layers for _, layers in self.stacks)

    @property
    def shape(self) -> tuple[int, int]:
        return self.layers, self.heads

    @property
    def size(self) -> int:
        return self.layers * self.heads

    def place(self, index: int) -> str:
        """A head in words, from its flat index."""
        stack, layer, head = self.addresses().iloc[index]
        return f"{stack + ' ' if len(self.stacks) > 1 else ''}layer {layer}, head {head}"

    def addresses(self) -> pd.DataFrame:
        """`stack, layer, head` for each flat index."""
        rows = [(stack, *place) for stack, layers in self.stacks for place in np.ndindex(layers, self.heads)]
        return pd.DataFrame(rows, columns=["stack", "layer", "head"])


@dataclass(frozen=True)
class ModelIdentity:
    name: str
    model_type: str
    layout: Layout
    weights: tuple[str, ...]
    """Fingerprints of the layers' weights, one for each way that loading may round them."""
    adapter: str | None = None
    """The name of the PEFT adapter that those weights include."""

    def to_record(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "model_type": self.model_type,
            "stacks": [list(stack) for stack in self.layout.stacks],
            "heads": self.layout.heads,
            "weights": list(self.weights),
            **({"adapter": self.adapter} if self.adapter else {}),
        }

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "ModelIdentity":
        layout = Layout(tuple((name, layers) for name, layers in record["stacks"]), record["heads"])
        return cls(record["name"], record["model_type"], layout, tuple(record["weights"]), record.get("adapter"))
