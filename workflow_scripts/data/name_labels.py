"""Settle the label set."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import Labels
from headprune.workflow.data_steps import name_labels


def main(
    base: Path, labels: list[str] | None, entities: bool, generates: bool, names: Path, train: Path | None = None
) -> None:
    found = [] if generates else name_labels(base, Examples.load(train) if train else None, labels, entities)
    Labels(names=found).save(names)
