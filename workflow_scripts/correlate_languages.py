"""Correlate the languages' Shapley values."""

from pathlib import Path

from headprune.analyses.comparisons import correlations
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import write_table
from headprune.workflow.jobs import run


def main(scores: list[Path], table: Path) -> None:
    write_table(table, correlations({path.stem: HeadScores.load(path) for path in scores}))


if __name__ == "__main__":
    run(main)
