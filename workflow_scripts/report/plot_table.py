"""Draw a result table."""

from pathlib import Path

from headprune.artifacts.tables import read_table
from headprune.metrics.table import METRICS
from headprune.report.charts import CHARTS
from headprune.report.plotting import styled
from headprune.workflow.jobs import run_job


def main(table: Path, chart: str, metric: str, svg: Path) -> None:
    CHARTS[chart](read_table(table), METRICS[metric], svg)


if __name__ == "__main__":
    with styled():
        run_job(main)
