"""Read one language's dependency trees."""

from pathlib import Path

from headprune.config.data import Source
from headprune.data.trees import read_trees


def main(source: Source, most: int, seed: int, trees: Path) -> None:
    read_trees(source, most, seed).save(trees)
