"""Compare the methods' rankings, stored as METHOD/LANG.parquet."""

from pathlib import Path

import pandas as pd

from headprune.analyses.comparisons import method_agreement
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import write_table
from headprune.workflow.jobs import run


def main(scores: list[Path], languages: list[str], table: Path) -> None:
    tables = [
        method_agreement(language, [HeadScores.load(path) for path in scores if path.stem == language])
        for language in languages
    ]
    write_table(table, pd.concat(tables))


if __name__ == "__main__":
    run(main)
