"""Layer × head maps of Shapley values, for all languages on one scale."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import AsinhNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from headprune.artifacts.masks import Mask
from headprune.artifacts.scores import HeadScores
from headprune.report.charts import panels
from headprune.report.plotting import save_figure

# Two-toned, so that they show on pale and on dark cells.
_MARKS: dict[str, dict[str, Any]] = {
    "pruned": {"marker": "X", "markersize": 6.5, "color": "black", "markeredgecolor": "white", "markeredgewidth": 0.5},
    "undecided": {"marker": "o", "markersize": 4, "color": "white", "markeredgecolor": "gray", "markeredgewidth": 0.6},
    "screen only": {"marker": ".", "markersize": 2, "color": "gray", "markeredgewidth": 0.3},
}
_TICKS = (0.1, 0.3, 1, 3, 10, 30)


def head_states(scores: HeadScores, mask: Mask) -> np.ndarray:
    table = scores.table
    conditions = [mask.gates.ravel() == 0, table["source"] == "screen", table["upper"] < 0, table["lower"] > 0]
    return np.select(conditions, ["pruned", "screen only", "harmful, kept", "helpful"], "undecided")


def plot_maps(scores: dict[str, HeadScores], masks: dict[str, Mask], svg: Path) -> None:
    limit = max(0.1, *(100 * np.abs(each.values).max() for each in scores.values()))
    # A few heads are worth ten times the rest; a linear scale would leave those all white.
    colours = ScalarMappable(AsinhNorm(limit / 20, -limit, limit), colormaps["RdBu"])
    figure, all_axes = panels(len(scores), 4, (2.3, 2.3))
    hovers: dict[str, str] = {}
    for axes, (language, each) in zip(all_axes, scores.items(), strict=True):
        layers, heads = each.model.layout.shape
        states = head_states(each, masks[language])
        for index, row in enumerate(each.table.to_dict("records")):
            gid, corner = f"cell-{len(hovers)}", (index % heads - 0.5, index // heads - 0.5)
            axes.add_artist(
                Rectangle(corner, 1, 1, gid=gid, facecolor=colours.to_rgba(100 * row["value"]), clip_on=False)
            )
            value, lower, upper = (f"{100 * row[name]:+.2f}" for name in ("value", "lower", "upper"))
            place = f"{language}, layer {row['layer']}, head {row['head']}"
            hovers[gid] = f"{place}: {value} points ({lower} to {upper}), {states[index]}"
        for state, style in _MARKS.items():
            marked = np.flatnonzero(states == state)
            axes.plot(marked % heads, marked // heads, linestyle="", **style)
        axes.set(title=language, xlim=(-0.5, heads - 0.5), ylim=(-0.5, layers - 0.5), xlabel="Head", ylabel="Layer")
        axes.set(xticks=range(0, heads, 1 + heads // 8), yticks=range(0, layers, 1 + layers // 8))
    ticks = [0, *(sign * tick for tick in _TICKS for sign in (-1, 1) if limit / 30 < tick <= limit)]
    bar = figure.colorbar(colours, ax=all_axes, label="Shapley value (points)", ticks=ticks, format="%g", aspect=30)
    bar.minorticks_off()
    legend = [Line2D([], [], linestyle="", label=state, **style) for state, style in _MARKS.items()]
    figure.legend(handles=legend, loc="outside upper center", ncols=len(legend))
    save_figure(figure, svg, hovers)
