"""Write a table of scores as TSV and LaTeX."""

from pathlib import Path

from headprune.artifacts.files import write_text
from headprune.artifacts.tables import read_table, write_table
from headprune.report.score_tables import as_latex, score_table
from headprune.tasks.metrics import METRICS


def main(table: Path, metric: str, alpha: float, tsv: Path, latex: Path) -> None:
    scores = score_table(read_table(table), alpha, METRICS[metric])
    write_table(tsv, scores)
    write_text(latex, as_latex(scores))
