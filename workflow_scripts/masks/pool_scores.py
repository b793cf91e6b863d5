"""Write the values that all languages share, and each one's own, shrunk towards them."""

from pathlib import Path

from headprune.artifacts.scores import HeadScores
from headprune.scoring.pooling import pooled, shrunk


def main(scores: list[Path], shared: list[Path], own: list[Path]) -> None:
    languages = [HeadScores.load(path) for path in scores]
    mean = pooled(languages)
    for values, shared_path, own_path in zip(shrunk(languages), shared, own, strict=True):
        mean.save(shared_path)
        values.save(own_path)
