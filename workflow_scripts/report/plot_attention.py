"""Draw the attention views, and list every head's separator share."""

from pathlib import Path

from headprune.artifacts.files import write_text
from headprune.artifacts.records import AttentionView
from headprune.artifacts.scores import scores_by_language
from headprune.artifacts.tables import write_table
from headprune.report.attention_views import draw_attention, heads_to_view, separator_table
from headprune.report.plotting import styled


@styled()
def main(
    languages: list[str], scores: list[Path], views: list[Path], heads: list[tuple[int, int]], svg: Path, table: Path
) -> None:
    values = scores_by_language(languages, scores)
    traced = [AttentionView.load(path) for path in views]
    write_text(svg, draw_attention(traced, heads_to_view(values, heads)))
    write_table(table, separator_table(traced, values))
