"""Draw a result table; the figure's file name says how."""

from pathlib import Path

from headprune.artifacts.tables import read_table
from headprune.config.options import MetricName
from headprune.metrics import METRICS
from headprune.report.charts import CHARTS
from headprune.workflow.jobs import run


def main(table: Path, metric: MetricName, svg: Path) -> None:
    CHARTS[svg.stem](read_table(table), METRICS[metric], svg)


if __name__ == "__main__":
    run(main)
