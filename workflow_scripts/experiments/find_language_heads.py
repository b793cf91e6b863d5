"""Find the general and the language-specific heads."""

from pathlib import Path

from headprune.artifacts.scores import scores_by_language
from headprune.artifacts.tables import write_table
from headprune.config.experiments import Lahis
from headprune.experiments.language_heads.head_sets import head_sets, head_table


def main(languages: list[str], scores: list[Path], settings: Lahis, sets: Path, table: Path) -> None:
    by_language = scores_by_language(languages, scores)
    found = head_sets(by_language, settings)
    found.save(sets)
    write_table(table, head_table(found, by_language))
