"""Write one language's option as a stock checkpoint."""

from collections.abc import Sequence
from pathlib import Path

from headprune.config.options import Encoding
from headprune.shipping.checkpoint import export_checkpoint, shipped_files
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    encoding: Encoding,
    folder: Path,
    masks: Sequence[Path] = (),
    choice: Path | None = None,
    tuned: Path | None = None,
) -> None:
    export_checkpoint(*shipped_files(checkpoint, masks, choice, tuned), encoding, folder)


if __name__ == "__main__":
    run_job(main)
