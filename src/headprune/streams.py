"""Named random streams, so that no two uses of one seed share their draws."""

from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """Stored sampling state holds measurements but not their draws, so a stream's number must never change."""

    EXAMPLE_ORDER = 0
    FLIP = 1
    SCREEN = 2
    PERMUTATION = 3
    RANDOM_RANKING = 4
    BOOTSTRAP = 5
    LRP_STEPS = 6
    GATE_TRAINING = 7
    SOFT_MASK_CONTROL = 8
    RANDOM_HEAD_SETS = 9
    CONFLICTS = 10
    FOLDS = 11
    GUIDED_FLIPS = 12
    SELECTION_ORDER = 13
    SWAPS = 14
    MADE_UP = 15
    TEXT_SAMPLE = 16

    def random(self, seed: int, *rounds: int) -> np.random.Generator:
        """This stream's generator. `rounds` picks one of any number of independent ones."""
        return np.random.default_rng([seed, self.value, *rounds])
