"""Draw the layer × head maps."""

from pathlib import Path

from headprune.artifacts.masks import Mask
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import read_table
from headprune.report.maps import plot_maps
from headprune.workflow.jobs import run


def main(scores: list[Path], masks: list[Path], roles: Path | None, generates: bool, svg: Path) -> None:
    plot_maps(
        {path.stem: HeadScores.load(path) for path in scores},
        {path.stem: Mask.load(path) for path in masks},
        read_table(roles) if roles else None,
        "hundredths of a nat" if generates else "points",
        svg,
    )


if __name__ == "__main__":
    run(main)
