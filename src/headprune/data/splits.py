"""Keeping held-out questions apart from those that were used."""

from headprune.artifacts.examples import Examples
from headprune.data.subsets import carve, dev_subset
from headprune.errors import InputError


def split_questions(
    dev: Examples | None, test: Examples, scored: Examples, training_size: int, seed: int
) -> tuple[Examples, Examples]:
    """Training and held-out questions. No held-out one is on a paragraph that was trained on or used to score heads."""
    training, rest = (dev_subset(dev, training_size, seed), test) if dev else carve(test, training_size, seed)
    used = {item.texts[0] for item in (*training.items, *scored.items)}
    # Shuffled, so that an experiment can take the first few.
    held_out = [item for item in dev_subset(rest, len(rest.items), seed + 1).items if item.texts[0] not in used]
    if len(held_out) < 2:
        raise InputError(
            f"{test.items[0].origin}: no questions are left to test on. "
            "Lower dev_size or lahis.soft_mask_training.questions."
        )
    return training, Examples(held_out, rest.notices)
