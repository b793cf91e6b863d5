"""Draw a result table."""

from pathlib import Path

from headprune.artifacts.tables import read_table
from headprune.report.charts import CHARTS
from headprune.report.plotting import styled
from headprune.tasks.metrics import METRICS


@styled()
def main(table: Path, chart: str, metric: str, svg: Path) -> None:
    CHARTS[chart](read_table(table), METRICS[metric], svg)
