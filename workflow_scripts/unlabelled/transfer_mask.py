"""Write the mask of a language without labels."""

from dataclasses import replace
from pathlib import Path

from headprune.artifacts.choices import POOLED, SOURCE, TransferChoice
from headprune.artifacts.masks import Mask, open_mask
from headprune.workflow.jobs import run_job


def main(choice: Path, pooled: Path, mask: Path, source: Path | None = None) -> None:
    chosen = TransferChoice.load(choice).chosen
    path = {SOURCE: source, POOLED: pooled}.get(chosen)
    found = Mask.load(path) if path else open_mask(Mask.load(pooled).model)
    replace(found, about={"method": "transferred", "from": chosen}).save(mask)


if __name__ == "__main__":
    run_job(main)
