"""Write the whole model in int8."""

from pathlib import Path

from headprune.artifacts.files import atomic
from headprune.artifacts.served_folder import MODEL_FILE, copy_served
from headprune.compact.model import CompactModel
from headprune.compact.onnx import quantise


def main(whole: Path, folder: Path) -> None:
    with atomic(folder) as scratch:
        copy_served(whole, scratch)
        if (whole / MODEL_FILE).exists():
            for file in scratch.glob(f"{MODEL_FILE}*"):
                file.unlink()
            quantise(whole / MODEL_FILE, scratch / MODEL_FILE)
            model = CompactModel.load(whole, with_weights=False)
            model.about["precision"] = "int8"
            model.describe(scratch)
