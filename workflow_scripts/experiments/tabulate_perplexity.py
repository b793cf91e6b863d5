"""Write the perplexity matrix."""

from pathlib import Path

import pandas as pd

from headprune.artifacts.outcomes import Outcomes
from headprune.artifacts.tables import write_table
from headprune.config.blocks import Bootstrap
from headprune.experiments.language_heads.head_sets import perplexity_ratios


def main(outcomes: list[Path], bootstrap: Bootstrap, seed: int, table: Path) -> None:
    write_table(table, pd.concat(perplexity_ratios(Outcomes.load(path), bootstrap, seed) for path in outcomes))
