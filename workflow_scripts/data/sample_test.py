"""Take one language's test examples."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import Labels
from headprune.config.data import Source
from headprune.workflow.data_steps import SharedSources, announced, sample_test


def main(
    names: Path,
    source: Source,
    task: str,
    test_size: int | None,
    carved_size: int | None,
    seed: int,
    shared_sources: SharedSources,
    test: Path,
    train: Path | None = None,
) -> None:
    labels = Labels.load(names).names
    sample = sample_test(
        source, task, labels, shared_sources, test_size, carved_size, seed, Examples.load(train) if train else None
    )
    announced(sample.used, source).save(test)
