"""Write an encoder's option for ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

from headprune.config.blocks import Encoding
from headprune.models.families import FAMILIES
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
    config = read_config(checkpoint)
    family = FAMILIES.get(config["model_type"])
    if is_optional and not (family and family.layer and not config.get("conv_kernel_size")):
        folder.mkdir(parents=True)
    else:
        export_onnx(Option.among(checkpoint, candidates, choice), encoding, folder)
