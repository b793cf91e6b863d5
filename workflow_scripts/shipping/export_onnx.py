"""Export an encoder to ONNX, without the heads and neurons that a mask closes."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.masks import Mask, open_mask
from headprune.config.options import Encoding
from headprune.models.anatomy import identity_of
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.shipping.export import export_onnx
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path, encoding: Encoding, folder: Path, mask: Path | None = None, text: Path | None = None
) -> None:
    """`text` has the examples whose scripts decide the vocabulary."""
    model, texts = load_model(checkpoint, encoding.task), None
    if text:
        texts = [" ".join(example.texts) for example in Examples.load(text).items]
    gates = Mask.load(mask) if mask else open_mask(identity_of(model))
    export_onnx(model, load_tokenizer(checkpoint), gates, encoding, texts, folder)


if __name__ == "__main__":
    run_job(main)
