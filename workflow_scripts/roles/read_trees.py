"""Read one language's dependency trees."""

from pathlib import Path

from headprune.config.data import Source
from headprune.data.trees import read_trees
from headprune.workflow.jobs import run_job


def main(source: Source, most: int, seed: int, trees: Path) -> None:
    read_trees(source, most, seed).save(trees)


if __name__ == "__main__":
    run_job(main)
