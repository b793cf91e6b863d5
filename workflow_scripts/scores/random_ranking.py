"""Rank the heads at random, several times."""

from pathlib import Path

from headprune.artifacts.heads import ModelIdentity
from headprune.artifacts.records import ModelCard
from headprune.scoring.chance import random_scores


def main(card: Path, seed: int, random_masks: int, scores: Path) -> None:
    random_scores(ModelIdentity.from_record(ModelCard.load(card).identity), seed, random_masks).save(scores)
