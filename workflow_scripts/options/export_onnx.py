"""Write an encoder's option for ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

from headprune.config.blocks import Encoding
from headprune.models.families import can_be_cut
from headprune.models.locating import read_config
from headprune.workflow.exports import Option, export_onnx


def main(
    checkpoint: Path,
    encoding: Encoding,
    folder: Path,
    candidates: Sequence[Path] = (),
    choice: Path | None = None,
    is_optional: bool = False,
) -> None:
    """An export that `is_optional` leaves an empty folder for a family that has none."""
    if is_optional and not can_be_cut(read_config(checkpoint)):
        folder.mkdir(parents=True)
    else:
        export_onnx(Option.among(checkpoint, candidates, choice), encoding, folder)
