"""Gains, pruning curves and language × language matrices."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from headprune.report.plotting import METHOD_COLOURS, METHOD_NAMES, save_figure


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns + 0.8, size[1] * rows + 0.5), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def plot_gains(summary: pd.DataFrame, metric: str, svg: Path) -> None:
    languages, methods = list(summary["language"].unique()), list(summary["method"].unique())
    figure, (axes,) = panels(1, 1, (max(3.5, 0.6 * len(languages)), 2.6))
    axes.axhline(0, color="black", linewidth=0.6)
    for index, method in enumerate(methods):
        rows = summary[summary["method"] == method]
        places = rows["language"].map(languages.index) + 0.2 * (index - (len(methods) - 1) / 2)
        axes.vlines(places, 100 * rows["ci_low"], 100 * rows["ci_high"], color=METHOD_COLOURS[method])
        axes.plot(
            places, 100 * rows["delta"], "o", markersize=4, color=METHOD_COLOURS[method], label=METHOD_NAMES[method]
        )
    axes.set_xticks(range(len(languages)), languages)
    axes.set(xlim=(-0.6, len(languages) - 0.4), ylabel=f"Gain in test {metric} (points)")
    axes.grid(axis="y", linewidth=0.3)
    figure.legend(loc="outside upper center", ncols=len(methods))
    save_figure(figure, svg)


def plot_curves(curves: pd.DataFrame, metric: str, svg: Path) -> None:
    figure, all_axes = panels(curves["language"].nunique(), 3, (3.2, 2.4))
    for axes, (language, rows) in zip(all_axes, curves.groupby("language", sort=False), strict=True):
        for method, line in rows.groupby("method", sort=False):
            colour = METHOD_COLOURS[str(method)]
            low, high = (100 * (line["baseline"] + line[bound]) for bound in ("ci_low", "ci_high"))
            axes.fill_between(line["pruned"], low, high, alpha=0.15, color=colour, linewidth=0)
            axes.plot(line["pruned"], 100 * line["score"], ".-", color=colour, label=METHOD_NAMES[str(method)])
        axes.axhline(100 * rows["baseline"].iloc[0], color="black", linewidth=0.6, linestyle=":")
        axes.set(title=language, xlabel="Heads closed", ylabel=f"Test {metric}")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    save_figure(figure, svg)


def plot_transfer(table: pd.DataFrame, metric: str, svg: Path) -> None:
    titles = ("Mask of", "Tested on", f"Gain in test {metric} (points)")
    _plot_matrix(table, "mask_language", "language", 100 * table["delta"], titles, svg)


def plot_correlation(table: pd.DataFrame, _: str, svg: Path) -> None:
    _plot_matrix(table, "language", "other", table["rho"], ("", "", "Spearman ρ"), svg)


def _plot_matrix(
    table: pd.DataFrame, rows: str, columns: str, values: pd.Series, titles: tuple[str, str, str], svg: Path
) -> None:
    """`titles` name the rows, the columns and the values."""
    matrix = table.assign(shown=values).pivot_table(
        index=rows, columns=columns, values="shown", sort=False, dropna=False
    )
    matrix = matrix.loc[table[rows].unique(), table[columns].unique()]
    figure, (axes,) = panels(1, 1, (1.2 + 0.45 * matrix.shape[1], 0.6 + 0.4 * matrix.shape[0]))
    limit = float(np.nan_to_num(values.abs().max())) or 1.0
    mesh = axes.pcolormesh(matrix.to_numpy(), cmap="RdBu", vmin=-limit, vmax=limit)
    for (row, column), value in np.ndenumerate(matrix.to_numpy()):
        colour = "white" if abs(value) > 0.6 * limit else "black"
        text = "" if np.isnan(value) else f"{value:.2f}" if limit <= 1 else f"{value:.1f}"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=7, color=colour)
    axes.set_xticks(np.arange(matrix.shape[1]) + 0.5, matrix.columns)
    axes.set_yticks(np.arange(matrix.shape[0]) + 0.5, matrix.index)
    axes.invert_yaxis()
    axes.set(ylabel=titles[0], xlabel=titles[1])
    figure.colorbar(mesh, label=titles[2])
    save_figure(figure, svg)


CHARTS = {"gains": plot_gains, "curves": plot_curves, "transfer": plot_transfer, "correlation": plot_correlation}
