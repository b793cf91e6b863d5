"""Draw the L0 sweep."""

from pathlib import Path

from headprune.artifacts.tables import read_table
from headprune.report.charts import plot_sweep
from headprune.report.plotting import styled


@styled()
def main(table: Path, layers: Path, metric: str, svg: Path) -> None:
    plot_sweep(read_table(table), read_table(layers), metric, svg)
