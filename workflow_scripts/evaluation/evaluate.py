"""Run masks on one language's test examples, or on the first `size`."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import Condition
from headprune.config.blocks import Compute, Encoding, Precision
from headprune.engines.loading import load_game
from headprune.evaluation.testing import evaluate_masks, open_store
from headprune.models.masking import fold_mask


def main(
    checkpoint: Path,
    test: Path,
    encoding: Encoding,
    precision: Precision,
    language: str,
    compute: Compute,
    state: Path,
    outcomes: Path,
    card: Path | None = None,
    masks: Sequence[Path] = (),
    methods: Sequence[str] = (),
    mask_languages: Sequence[str] = (),
    later: Sequence[Path] = (),
    folded: Path | None = None,
    size: int | None = None,
) -> None:
    """`masks` has a file for each of `methods` and, within that, for each of `mask_languages` or the language itself.

    With `card`, answers are kept for later jobs, and so are those under the masks `later`, which such jobs will need.
    `folded` is a mask that belongs to the checkpoint, as L0's does, and so holds in every condition.
    """
    game = load_game(checkpoint, test, encoding, precision, compute, size)
    if folded:
        fold_mask(game.model, folded)
    owners = product(methods, mask_languages or [language])
    loaded = zip(owners, map(Mask.load, masks), strict=True)
    conditions = {Condition(method, owner, mask.pruned): mask for (method, owner), mask in loaded}
    store = open_store(state, card, game) if card else None
    evaluate_masks(game, language, conditions, store, [Mask.load(path) for path in later]).save(outcomes)
