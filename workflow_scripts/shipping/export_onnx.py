"""Export an encoder to ONNX, without the heads and neurons that a mask closes."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.masks import open_mask
from headprune.config.options import Encoding
from headprune.models.anatomy import identity_of
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.shipping.checkpoint import shipped_files
from headprune.shipping.export import export_onnx
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    encoding: Encoding,
    folder: Path,
    masks: Sequence[Path] = (),
    choice: Path | None = None,
    tuned: Path | None = None,
    text: Path | None = None,
) -> None:
    """`text` has the examples whose scripts decide the vocabulary."""
    _, checkpoint, mask = shipped_files(checkpoint, masks, choice, tuned)
    model, texts = load_model(checkpoint, encoding.task), None
    if text:
        texts = [" ".join(example.texts) for example in Examples.load(text).items]
    gates = mask or open_mask(identity_of(model))
    export_onnx(model, load_tokenizer(checkpoint), gates, encoding, texts, folder)


if __name__ == "__main__":
    run_job(main)
