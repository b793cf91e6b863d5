"""A table of numbers on coloured cells."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh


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
