"""Compare the methods' rankings."""

from itertools import product
from pathlib import Path

import pandas as pd

from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import write_table
from headprune.experiments.shapley.comparisons import method_agreement


def main(scores: list[Path], methods: list[str], languages: list[str], table: Path) -> None:
    found = dict(zip(product(methods, languages), map(HeadScores.load, scores), strict=True))
    tables = [method_agreement(language, [found[method, language] for method in methods]) for language in languages]
    write_table(table, pd.concat(tables))
