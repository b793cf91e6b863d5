"""List the language-agnostic and language-specific heads."""

from pathlib import Path

from headprune.artifacts.scores import scores_by_language
from headprune.artifacts.tables import write_table
from headprune.experiments.shapley.comparisons import head_types


def main(languages: list[str], scores: list[Path], table: Path) -> None:
    write_table(table, head_types(scores_by_language(languages, scores)))
