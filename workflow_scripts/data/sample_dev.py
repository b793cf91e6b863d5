"""Draw one language's dev subset."""

from pathlib import Path

from headprune.artifacts.records import Labels
from headprune.config.data import Source
from headprune.workflow.data_steps import Twins, announced, sample_dev
from headprune.workflow.jobs import run_job


def main(
    names: Path, source: Source, test: Source, task: str, dev_size: int, seed: int, twins: Twins, dev: Path
) -> None:
    sample = sample_dev(source, test, task, Labels.load(names).names, twins, dev_size, seed)
    announced(sample.used, source).save(dev)


if __name__ == "__main__":
    run_job(main)
