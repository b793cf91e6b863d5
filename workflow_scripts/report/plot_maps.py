"""Draw the layer × head maps."""

from pathlib import Path

from headprune.artifacts.masks import Mask
from headprune.artifacts.scores import scores_by_language
from headprune.artifacts.tables import read_table
from headprune.report.maps import draw_maps
from headprune.report.plotting import save_figure, styled


@styled()
def main(
    languages: list[str], scores: list[Path], masks: list[Path], generates: bool, svg: Path, roles: Path | None = None
) -> None:
    figure, hovers = draw_maps(
        scores_by_language(languages, scores),
        dict(zip(languages, map(Mask.load, masks), strict=True)),
        read_table(roles) if roles else None,
        "hundredths of a nat" if generates else "points",
    )
    save_figure(figure, svg, hovers)
