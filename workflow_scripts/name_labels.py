"""Settle the label set: the config's, or else the training data's, or else the checkpoint's."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import Labels
from headprune.data.splits import study_labels
from headprune.metrics import check_labels
from headprune.models.fetching import label_names_of
from headprune.workflow.jobs import run


def main(
    base: Path, train: Path | None, labels: list[str] | None, entities: bool, generates: bool, names: Path
) -> None:
    found = [] if generates else study_labels(label_names_of(base), Examples.load(train) if train else None, labels)
    if entities:
        check_labels("entity_f1", found)
    Labels(names=found).save(names)


if __name__ == "__main__":
    run(main)
