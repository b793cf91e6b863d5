"""Find the general and the language-specific heads."""

from pathlib import Path

from headprune.analyses.language_heads import head_sets, head_table
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import write_table
from headprune.config.experiments import Lahis
from headprune.workflow.jobs import run


def main(scores: list[Path], options: Lahis, sets: Path, table: Path) -> None:
    by_language = {path.stem: HeadScores.load(path) for path in scores}
    found = head_sets(by_language, options)
    found.save(sets)
    write_table(table, head_table(found, by_language))


if __name__ == "__main__":
    run(main)
