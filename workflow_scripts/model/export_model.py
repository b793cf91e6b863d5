"""Write one language's option as a stock checkpoint."""

from collections.abc import Sequence
from pathlib import Path

from headprune.config.blocks import Encoding
from headprune.workflow.exports import Option, export_checkpoint


def main(
    checkpoint: Path, encoding: Encoding, folder: Path, candidates: Sequence[Path] = (), choice: Path | None = None
) -> None:
    export_checkpoint(Option.among(checkpoint, candidates, choice), encoding, folder)
