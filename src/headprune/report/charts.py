"""Figures of result tables: gains, pruning curves, matrices and L0 sweeps."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.ticker import MaxNLocator

from headprune.report.plotting import panels, save_figure
from headprune.scoring.methods import METHODS, method_of
from headprune.tasks.metrics import METRICS, Metric


def plot_gains(summary: pd.DataFrame, metric: Metric, svg: Path) -> None:
    languages, methods = list(summary["language"].unique()), list(summary["method"].unique())
    figure, (axes,) = panels(1, 1, (np.clip(0.6 * len(languages), 3.5, 11.5), 2.6))
    axes.axhline(0, color="black", linewidth=0.6)
    for index, method in enumerate(methods):
        rows = summary[summary["method"] == method]
        places = rows["language"].map(languages.index) + min(0.2, 0.8 / len(methods)) * (index - (len(methods) - 1) / 2)
        axes.vlines(places, metric.scale * rows["ci_low"], metric.scale * rows["ci_high"], color=METHODS[method].colour)
        axes.plot(
            places,
            metric.scale * rows["delta"],
            "o",
            markersize=4,
            color=METHODS[method].colour,
            label=METHODS[method].title,
        )
    axes.set_xticks(range(len(languages)), languages)
    axes.set(xlim=(-0.6, len(languages) - 0.4), ylabel=_change(metric))
    axes.grid(axis="y", linewidth=0.3)
    figure.legend(loc="outside upper center", ncols=min(4, len(methods)))
    save_figure(figure, svg)


def plot_shipping(choices: pd.DataFrame, metric: Metric, svg: Path) -> None:
    """All languages in one plot: what each option gains, against how fast it runs. The chosen ones are named."""
    choices, measure = _with_scores(choices, metric)
    # The worse label_piece can lose so much that it would flatten all else.
    choices = choices[(choices["option"] != "label_piece") | (choices["delta"] >= 0) | choices["chosen"]]
    rows = choices.assign(method=lambda table: table["option"].map(method_of))
    rows = rows.assign(**{name: metric.scale * rows[name] for name in ("delta", "ci_low", "ci_high")})
    # Options that run the whole model are all at 1×, so their languages are spread a little to each side.
    codes, languages = pd.factorize(rows["language"])
    rows["place"] = rows["speedup"] + (rows["speedup"] == 1) * 0.2 * ((codes + 0.5) / len(languages) - 0.5)
    figure, (axes,) = panels(1, 1, (4.2, 3.2))
    axes.axhline(0, color="black", linewidth=0.6, linestyle=":")
    others, chosen = rows[~rows["chosen"]], rows[rows["chosen"]]
    axes.plot(others["place"], others["delta"], ".", markersize=4, color="#b8b8b8", label="Not chosen")
    for method, own in chosen.groupby("method", sort=False):
        colour, title = METHODS[str(method)].colour, METHODS[str(method)].title
        axes.vlines(own["place"], own["ci_low"], own["ci_high"], color=colour, linewidth=0.8)
        axes.plot(own["place"], own["delta"], "o", markersize=5, color=colour, label=title)
    named: list[tuple[float, float]] = []
    room = 0.1 * max(rows["speedup"].max(), 2), 0.045 * max(np.ptp([*rows["ci_low"], *rows["ci_high"]]), 1)
    for row in chosen.sort_values("delta", ascending=False).to_dict("records"):
        point = row["place"], row["delta"]
        # A name that would cover another is left to the table.
        if all((np.abs(np.subtract(point, other)) > room).any() for other in named):
            axes.annotate(row["language"], point, (5, 0), textcoords="offset points", va="center")
            named.append(point)
    axes.set(
        xlim=(0.7, max(1.3, 1.15 * rows["speedup"].max())),
        xlabel="Speed, against the whole model",
        ylabel=f"{measure}: change in points",
    )
    axes.xaxis.set_major_formatter("{x:g}×")
    figure.legend(loc="outside upper center", ncols=3)
    save_figure(figure, svg)


def plot_choices(choices: pd.DataFrame, metric: Metric, svg: Path) -> None:
    """Each option's score against its speed. Options that share the whole model stand side by side at 1×."""
    choices, title = _with_scores(choices, metric)
    figure, all_axes = panels(choices["language"].nunique(), 4, (2.4, 2.0))
    marks = {}
    for axes, (language, rows) in zip(all_axes, choices.groupby("language", sort=False), strict=True):
        rows = rows.assign(method=rows["option"].map(method_of), baseline=rows["score"] - rows["delta"])
        is_whole = rows["speedup"] == 1
        rows["place"] = rows["speedup"] + 0.07 * (is_whole.cumsum() - (is_whole.sum() + 1) / 2).where(is_whole, 0)
        curve = rows[rows["method"] == "compact"].sort_values("flops")
        axes.plot(curve["place"], metric.scale * curve["score"], color=METHODS["compact"].colour, linewidth=0.8)
        axes.axhline(metric.scale * rows["baseline"].iloc[0], color="black", linewidth=0.6, linestyle=":")
        for row in rows.to_dict("records"):
            method, point = METHODS[row["method"]], (row["place"], metric.scale * row["score"])
            low, high = (metric.scale * (row["baseline"] + row[bound]) for bound in ("ci_low", "ci_high"))
            axes.vlines(row["place"], low, high, color=method.colour)
            (marks[method.title],) = axes.plot(*point, "o", markersize=4, color=method.colour)
            if row["chosen"]:
                (chosen,) = axes.plot(*point, "o", markersize=10, color="black", fillstyle="none")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.xaxis.set_major_formatter("{x:g}×")
        axes.margins(0.12)
        axes.set(title=language, xlabel="Speed", ylabel=title)
    figure.legend([*marks.values(), chosen], [*marks, "Chosen on dev"], loc="outside upper center", ncols=4)
    save_figure(figure, svg)


def _with_scores(choices: pd.DataFrame, metric: Metric) -> tuple[pd.DataFrame, str]:
    """The rows that have a test score, and an axis title. In a study without a test, agreement takes its place."""
    if choices["score"].notna().any():
        return choices.dropna(subset="score"), f"Test {metric.title}"
    score, low, high = (choices[f"agreement{end}"].fillna(1) for end in ("", "_low", "_high"))
    return choices.assign(score=score, delta=score - 1, ci_low=low - 1, ci_high=high - 1), "Agreement"


def plot_curves(curves: pd.DataFrame, metric: Metric, svg: Path) -> None:
    figure, all_axes = panels(curves["language"].nunique(), 3, (3.2, 2.4))
    for axes, (language, rows) in zip(all_axes, curves.groupby("language", sort=False), strict=True):
        for method, line in rows.groupby("method", sort=False):
            colour = METHODS[str(method)].colour
            low, high = (metric.scale * (line["baseline"] + line[bound]) for bound in ("ci_low", "ci_high"))
            axes.fill_between(line["pruned"], low, high, alpha=0.15, color=colour, linewidth=0)
            axes.plot(
                line["pruned"], metric.scale * line["score"], ".-", color=colour, label=METHODS[str(method)].title
            )
        axes.axhline(metric.scale * rows["baseline"].iloc[0], color="black", linewidth=0.6, linestyle=":")
        axes.set_yscale("log" if metric.sign < 0 else "linear")
        axes.set(title=language, xlabel="Heads closed", ylabel=f"Test {metric.title}")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    save_figure(figure, svg)


def plot_transfer(table: pd.DataFrame, metric: Metric, svg: Path) -> None:
    matrix = metric.scale * matrix_of(table, "mask_language", "language", "delta")
    _plot_matrix(matrix, matrix, ("Mask of", "Tested on", _change(metric)), svg)


def plot_correlation(table: pd.DataFrame, _: Metric, svg: Path) -> None:
    matrix = matrix_of(table, "language", "other", "rho")
    _plot_matrix(matrix, matrix, ("", "", "Spearman ρ"), svg)


def plot_perplexity(table: pd.DataFrame, _: Metric, svg: Path) -> None:
    matrix = matrix_of(table, "heads_of", "language", "ratio")
    # General heads can multiply perplexity by hundreds, which would leave every other cell white.
    colours = matrix.map(lambda ratio: -np.arcsinh(10 * np.log(ratio)))
    _plot_matrix(matrix, colours, ("Heads closed", "Text", ""), svg)


def plot_language_heads(table: pd.DataFrame, _: Metric, svg: Path) -> None:
    counts = pd.crosstab(table["heads_of"], table["layer"])
    counts = counts.reindex(index=table["heads_of"].unique(), columns=range(table["layers"].max()), fill_value=0)
    figure, (axes,) = panels(1, 1, (1 + 0.24 * counts.shape[1], 0.5 + 0.26 * len(counts)))
    draw_matrix(axes, counts.where(counts > 0), counts, digits=0)
    axes.set(xlabel="Layer", ylabel="Heads of")
    save_figure(figure, svg)


def _plot_matrix(matrix: pd.DataFrame, colours: pd.DataFrame, titles: tuple[str, str, str], svg: Path) -> None:
    """`titles` name the rows, the columns and, if there is to be a colour bar, the values."""
    figure, (axes,) = panels(1, 1, (1.2 + 0.45 * matrix.shape[1], 0.6 + 0.4 * matrix.shape[0]))
    mesh = draw_matrix(axes, matrix, colours)
    axes.set(ylabel=titles[0], xlabel=titles[1])
    if titles[2]:
        figure.colorbar(mesh, label=titles[2])
    save_figure(figure, svg)


def _change(metric: Metric) -> str:
    return f"Gain in test {metric.title} (points)" if metric.sign > 0 else f"Change in test {metric.title}"


CHARTS = {
    "gains": plot_gains,
    "shipping": plot_shipping,
    "choices": plot_choices,
    "curves": plot_curves,
    "transfer": plot_transfer,
    "correlation": plot_correlation,
    "perplexity": plot_perplexity,
    "language_heads": plot_language_heads,
}


def matrix_of(table: pd.DataFrame, rows: str, columns: str, values: str) -> pd.DataFrame:
    """In the table's own order."""
    matrix = table.pivot_table(index=rows, columns=columns, values=values, dropna=False)
    return matrix.reindex(index=table[rows].unique(), columns=table[columns].unique())


def draw_matrix(axes: Axes, numbers: pd.DataFrame, colours: pd.DataFrame, digits: int | None = None) -> QuadMesh:
    """Cells are blue where `colours` is positive, and red where it is negative."""
    shades = colours.to_numpy(float)
    limit = float(np.abs(np.nan_to_num(shades)).max()) or 1.0
    mesh = axes.pcolormesh(shades, cmap="RdBu", vmin=-limit, vmax=limit)
    for (row, column), value in np.ndenumerate(numbers.to_numpy(float)):
        if not np.isnan(value):
            text = f"{value:.{(2 - int(abs(value) >= 10) - int(abs(value) >= 100)) if digits is None else digits}f}"
            colour = "white" if abs(shades[row, column]) > 0.6 * limit else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", fontsize=7, color=colour)
    axes.set_xticks(np.arange(numbers.shape[1]) + 0.5, numbers.columns)
    axes.set_yticks(np.arange(numbers.shape[0]) + 0.5, numbers.index)
    axes.invert_yaxis()
    return mesh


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
