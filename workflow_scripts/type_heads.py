"""List the language-agnostic and language-specific heads."""

from pathlib import Path

from headprune.analyses.comparisons import head_types
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import write_table
from headprune.workflow.jobs import run


def main(scores: list[Path], table: Path) -> None:
    write_table(table, head_types({path.stem: HeadScores.load(path) for path in scores}))


if __name__ == "__main__":
    run(main)
