"""Compare each language's mask with those of two more seeds, stored as LANG/SEED.json."""

from pathlib import Path

import pandas as pd

from headprune.analyses.comparisons import mask_overlap
from headprune.artifacts.masks import Mask
from headprune.artifacts.tables import write_table
from headprune.workflow.jobs import run


def main(masks: list[Path], reseeded: list[Path], table: Path) -> None:
    rows = []
    for first in masks:
        paths = [first, *(path for path in reseeded if path.parent.name == first.stem)]
        rows.append(mask_overlap(first.stem, [Mask.load(path) for path in paths]))
    write_table(table, pd.DataFrame(rows))


if __name__ == "__main__":
    run(main)
