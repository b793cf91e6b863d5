"""Draw the L0 sweep."""

from pathlib import Path

from headprune.artifacts.tables import read_table
from headprune.report.plotting import styled
from headprune.report.sweep_chart import plot_sweep
from headprune.workflow.jobs import run_job


def main(table: Path, layers: Path, metric: str, svg: Path) -> None:
    plot_sweep(read_table(table), read_table(layers), metric, svg)


if __name__ == "__main__":
    with styled():
        run_job(main)
