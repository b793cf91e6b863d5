"""Write an encoder's option for ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

from headprune.config.blocks import Encoding
from headprune.workflow.exports import Option, export_onnx


def main(
    checkpoint: Path, encoding: Encoding, folder: Path, candidates: Sequence[Path] = (), choice: Path | None = None
) -> None:
    export_onnx(Option.among(checkpoint, candidates, choice), encoding, folder)
