"""What every method's function takes."""

from dataclasses import dataclass
from typing import Any

from headprune.artifacts.scores import HeadScores
from headprune.games.model_game import ModelGame


@dataclass(frozen=True)
class MethodInput:
    game: ModelGame
    """The model on the examples that the method may learn from."""
    seed: int
    options: Any = None
    """The method's block of the config, if its row names one."""
    ranking: HeadScores | None = None
    """The scores that its row starts from."""
