"""Correlate the languages' Shapley values."""

from pathlib import Path

from headprune.artifacts.scores import scores_by_language
from headprune.artifacts.tables import write_table
from headprune.experiments.shapley.comparisons import correlations


def main(languages: list[str], scores: list[Path], table: Path) -> None:
    write_table(table, correlations(scores_by_language(languages, scores)))
