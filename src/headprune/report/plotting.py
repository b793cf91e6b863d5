"""The look that all figures share, and their files."""

import io
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from headprune.artifacts.files import atomic, write_text

_SVG = "http://www.w3.org/2000/svg"

# Set by `styled` alone, so that a notebook's own settings stay as they are.
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "headprune",
    "text.parse_math": False,
}
ElementTree.register_namespace("", _SVG)
ElementTree.register_namespace("xlink", "http://www.w3.org/1999/xlink")


@contextmanager
def styled() -> Iterator[None]:
    """Figures are drawn and saved inside this."""
    with mpl.rc_context(_STYLE):
        yield


def panels(count: int, columns: int, size: tuple[float, float]) -> tuple[Figure, list[Axes]]:
    """A figure of `count` axes in rows of `columns`, each of `size` inches."""
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns + 0.8, size[1] * rows + 0.5), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def save_figure(figure: Figure, svg: Path, hovers: Mapping[str, str] | None = None) -> None:
    """Write the SVG, and a PDF beside it. `hovers` gives the text to show over each artist, by its gid."""
    with atomic(svg.with_suffix(".pdf")) as scratch:
        figure.savefig(scratch, format="pdf", bbox_inches="tight", metadata={"CreationDate": None})
    drawing = io.BytesIO()
    figure.savefig(
        drawing, format="svg", bbox_inches="tight", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
    )
    root = ElementTree.fromstring(drawing.getvalue())
    for group in list(root.iter(f"{{{_SVG}}}g")):
        # Several figures share the report's page, where ids must be unique. Nothing refers to a group's.
        if text := (hovers or {}).get(group.attrib.pop("id", "")):
            title = ElementTree.Element(f"{{{_SVG}}}title")
            title.text = text
            group.insert(0, title)
    write_text(svg, ElementTree.tostring(root, encoding="unicode"))
