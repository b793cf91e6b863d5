"""Layer × head maps of a method's scores, for all languages on one scale."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import AsinhNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.patheffects import withStroke

from headprune.artifacts.heads import Layout
from headprune.artifacts.masks import Mask, open_mask
from headprune.artifacts.scores import HeadScores
from headprune.report.plotting import panels, styled
from headprune.scoring.methods import METHODS

# Two-toned, so that they show on pale and on dark cells.
_MARKS: dict[str, dict[str, Any]] = {
    "pruned": {"marker": "X", "markersize": 6.5, "color": "black", "markeredgecolor": "white", "markeredgewidth": 0.5},
    "undecided": {"marker": "o", "markersize": 4, "color": "white", "markeredgecolor": "gray", "markeredgewidth": 0.6},
    "screen only": {"marker": ".", "markersize": 2, "color": "gray", "markeredgewidth": 0.3},
}
_TICKS = (0.1, 0.3, 1, 3, 10, 30, 100)


def head_states(scores: HeadScores, mask: Mask) -> np.ndarray:
    """For each head, the word that decides its mark."""
    table, closed = scores.table, mask.gates.ravel() == 0
    if "upper" not in table:
        return np.where(closed, "pruned", "kept")
    conditions = [closed, table["source"] == "screen", table["upper"] < 0, table["lower"] > 0]
    return np.select(conditions, ["pruned", "screen only", "harmful, kept", "helpful"], "undecided")


class PlottableScores(HeadScores):
    """`HeadScores` as the Python API gives them."""

    def plot(self, mask: Mask | None = None) -> Figure:
        """The layer × head map, in points or hundredths of a nat. The heads that `mask` closes are crossed."""
        with styled():
            return draw_maps({"": self}, {"": mask or open_mask(self.model)}, None, "× 100")[0]


def draw_maps(
    scores: dict[str, HeadScores], masks: dict[str, Mask], roles: pd.DataFrame | None, unit: str
) -> tuple[Figure, dict[str, str]]:
    """The figure, and the text to show over each cell.

    `unit` is that of a Shapley value times 100. Other scores have none, and are shown against their largest.
    """
    first = next(iter(scores.values()))
    layout, is_signed = first.model.layout, "upper" in first.table
    largest = max(np.abs(each.values).max() for each in scores.values())
    scale, unit = (100, unit) if is_signed else (100 / (largest or 1), "% of the largest")
    limit = max(0.1, scale * largest)
    # A few heads are worth ten times the rest; a linear scale would leave those all white.
    colours = ScalarMappable(AsinhNorm(limit / 20, -limit, limit), colormaps["RdBu"])
    figure, all_axes = panels(len(scores), 3, (max(3.4, 0.2 * layout.heads), max(3.2, 0.6 + 0.2 * layout.layers)))
    hovers: dict[str, str] = {}
    places = [layout.place(index) for index in range(layout.size)]
    for axes, (language, each) in zip(all_axes, scores.items(), strict=True):
        states = head_states(each, masks[language])
        named = [""] * layout.size if roles is None else roles.loc[roles["language"] == language, "roles"].tolist()
        for index, row in enumerate(each.table.to_dict("records")):
            gid, corner = f"cell-{len(hovers)}", (index % layout.heads - 0.5, index // layout.heads - 0.5)
            colour = colours.to_rgba(scale * row["value"])
            axes.add_artist(Rectangle(corner, 1, 1, gid=gid, facecolor=colour, clip_on=False))
            interval = f" ({scale * row['lower']:+.2f} to {scale * row['upper']:+.2f})" if is_signed else ""
            notes = ", ".join([states[index], *named[index].split()])
            hovers[gid] = f"{language}, {places[index]}: {scale * row['value']:+.2f} {unit}{interval}, {notes}"
        _mark(axes, layout, states, named)
        _label(axes, layout, language)
    ticks = [0, *(sign * tick for tick in _TICKS for sign in (-1, 1) if limit / 30 < tick <= limit)]
    title = f"{METHODS[first.method].title} value ({unit})"
    # Beside the first row, where it is in view however many languages follow.
    top_row: dict[str, Any] = {"shrink": 1 / math.ceil(len(scores) / 3), "anchor": (0, 1)}
    figure.colorbar(colours, ax=all_axes, label=title, ticks=ticks, format="%g", aspect=30, **top_row).minorticks_off()
    legend = [Line2D([], [], linestyle="", label=state, **style) for state, style in _MARKS.items()]
    figure.legend(handles=legend if is_signed else legend[:1], loc="outside upper center", ncols=len(legend))
    return figure, hovers


def _mark(axes: Axes, layout: Layout, states: np.ndarray, roles: list[str]) -> None:
    has_role = np.array([bool(each) for each in roles])
    for state, style in _MARKS.items():
        # A role's letter hides the lesser marks.
        marked = np.flatnonzero((states == state) & (~has_role | (state == "pruned")))
        axes.plot(marked % layout.heads, marked // layout.heads, linestyle="", **style)
    outline = [withStroke(linewidth=2, foreground="white")]
    for index in np.flatnonzero(has_role):
        letters = "".join(role[0].upper() for role in roles[index].split())
        aside = 0.28 * (states[index] == "pruned")
        place = index % layout.heads + aside, index // layout.heads + aside
        axes.text(*place, letters, ha="center", va="center_baseline", fontsize=7, weight="bold", path_effects=outline)


def _label(axes: Axes, layout: Layout, language: str) -> None:
    layers, heads = layout.shape
    axes.set(title=language, xlim=(-0.5, heads - 0.5), ylim=(-0.5, layers - 0.5), xlabel="Head", ylabel="Layer")
    axes.set(xticks=range(0, heads, 1 + heads // 8), yticks=range(0, layers, 1 + layers // 8))
    if len(layout.stacks) > 1:
        names = [f"{stack} {layer}" for stack, count in layout.stacks for layer in range(count)]
        axes.set_yticks(range(layers), names, fontsize=7)
        for border in np.cumsum([count for _, count in layout.stacks])[:-1]:
            axes.axhline(border - 0.5, color="black", linewidth=0.8)
