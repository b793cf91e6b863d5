"""Compare each language's mask with those of two more seeds."""

from pathlib import Path

import pandas as pd

from headprune.artifacts.masks import Mask
from headprune.artifacts.tables import write_table
from headprune.experiments.shapley.comparisons import mask_overlap


def main(languages: list[str], masks: list[Path], reseeded: list[Path], table: Path) -> None:
    """`reseeded` has two masks for each language in turn."""
    by_language = zip(languages, masks, reseeded[0::2], reseeded[1::2], strict=True)
    rows = [mask_overlap(language, [Mask.load(path) for path in paths]) for language, *paths in by_language]
    write_table(table, pd.DataFrame(rows))
