"""Write the mask of a language without labels."""

from dataclasses import replace
from pathlib import Path

from headprune.artifacts.masks import Mask, open_mask
from headprune.artifacts.records import POOLED, SOURCE, TransferChoice


def main(choice: Path, pooled: Path, mask: Path, source: Path | None = None) -> None:
    chosen = TransferChoice.load(choice).chosen
    path = {SOURCE: source, POOLED: pooled}.get(chosen)
    found = Mask.load(path) if path else open_mask(Mask.load(pooled).model)
    replace(found, about={"method": "transferred", "from": chosen}).save(mask)
