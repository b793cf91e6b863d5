"""An L0 sweep: quality against heads kept, and where the kept heads are."""

from pathlib import Path

import pandas as pd

from headprune.methods.table import METHODS
from headprune.metrics.table import METRICS
from headprune.report.matrices import draw_matrix, matrix_of
from headprune.report.plotting import panels, save_figure


def plot_sweep(sweep: pd.DataFrame, layers: pd.DataFrame, metric: str, svg: Path) -> None:
    figure, all_axes = panels(2 * sweep["language"].nunique(), 2, (4.2, 2.6))
    layers = layers.assign(place=layers["stack"] + " " + layers["layer"].astype(str))
    for (language, rows), curve, grid in zip(
        sweep.groupby("language", sort=False), all_axes[::2], all_axes[1::2], strict=True
    ):
        yardstick, colour = rows[metric].iloc[0], METHODS["shapley"].colour
        curve.axhline(yardstick, color="black", linewidth=0.6, linestyle=":")
        curve.vlines(rows["heads_kept"], yardstick + rows["ci_low"], yardstick + rows["ci_high"], color=colour)
        curve.plot(rows["heads_kept"], rows[metric], "o-", color=colour)
        for place, (penalty, kept, score) in enumerate(rows[["lambda", "heads_kept", metric]].to_numpy()):
            # Neighbours take opposite sides, since close penalties give close points.
            offset, side = ((4, -10), "left") if place % 2 else ((-4, 5), "right")
            curve.annotate(f"λ = {penalty:g}", (kept, score), offset, textcoords="offset points", ha=side, fontsize=7)
        curve.margins(0.25, 0.15)
        curve.set(title=language, xlabel="Encoder heads kept", ylabel=f"Test {METRICS[metric].title}")
        counts = matrix_of(layers[layers["language"] == language], "lambda", "place", "kept")
        draw_matrix(grid, counts, counts, digits=0)
        grid.set(title="Heads kept in each layer", ylabel="λ")
        grid.tick_params(axis="x", labelrotation=90, labelsize=7)
    save_figure(figure, svg)
