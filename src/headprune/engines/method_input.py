"""What every method's function takes, and what one that fits a mask returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from headprune.artifacts.masks import Mask
from headprune.artifacts.scores import HeadScores
from headprune.engines.model_game import ModelGame


@dataclass(frozen=True)
class MethodInput:
    game: ModelGame
    """The model on the examples that the method may learn from."""
    seed: int
    settings: Any = None
    """The method's block of the config, if its row names one."""
    ranking: HeadScores | None = None
    """The scores that its row starts from."""
    mask: Mask | None = None
    """The mask that its row builds on."""
    state: Path | None = None
    """Where long work keeps its progress. The name must change with the model and the examples."""


@dataclass(frozen=True)
class Fitted:
    """What a method that gives a finished mask returns."""

    mask: Mask
    held_out: dict[int, np.ndarray] = field(default_factory=dict)
    """By row of the game's examples: the label ids that a fit without that example gave it."""
