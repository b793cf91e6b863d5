"""Draw the L0 sweep."""

from pathlib import Path

from headprune.artifacts.tables import read_table
from headprune.config.options import MetricName
from headprune.report.sweep_chart import plot_sweep
from headprune.workflow.jobs import run


def main(table: Path, layers: Path, metric: MetricName, svg: Path) -> None:
    plot_sweep(read_table(table), read_table(layers), metric, svg)


if __name__ == "__main__":
    run(main)
