"""Take one language's test examples."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import Labels
from headprune.config.data import Source
from headprune.workflow.data_steps import Twins, announced, sample_test
from headprune.workflow.jobs import run_job


def main(
    names: Path,
    source: Source,
    task: str,
    test_size: int | None,
    carved_size: int | None,
    seed: int,
    twins: Twins,
    test: Path,
    train: Path | None = None,
) -> None:
    labels = Labels.load(names).names
    sample = sample_test(
        source, task, labels, twins, test_size, carved_size, seed, Examples.load(train) if train else None
    )
    announced(sample.used, source).save(test)


if __name__ == "__main__":
    run_job(main)
