"""Draws error against FLOPs from the table that `quality.py --curves` writes."""

import argparse
from pathlib import Path

from matplotlib.ticker import LogLocator

from headprune.artifacts.tables import read_table
from headprune.report.charts import panels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("errors", type=Path)
    parser.add_argument("figure", type=Path)
    given = parser.parse_args()
    errors = read_table(given.errors)
    figure, all_axes = panels(2, 2, (3.6, 3.0))
    for axes, column, title in zip(all_axes, ("all", "negative"), ("All heads", "Truly negative heads"), strict=True):
        for name, line in errors.groupby("estimator", sort=False):
            axes.loglog(
                line["flops"] / 1e12,
                100 * line[column],
                "o--" if "shapiq" in str(name) else "o-",
                markersize=3,
                label=name,
            )
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.set(title=title, xlabel="TFLOPs", ylabel="Root mean square error (points)")
    all_axes[0].axhline(100 * errors["truth_error"][0], color="grey", linestyle=":", label="the truth's own error")
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    figure.savefig(given.figure, metadata={"Date": None})


if __name__ == "__main__":
    main()
