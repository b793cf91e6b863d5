"""Draw one language's dev subset."""

from pathlib import Path

from headprune.artifacts.records import Labels
from headprune.config.data import Source
from headprune.workflow.data_steps import SharedSources, announced, sample_dev


def main(
    names: Path,
    source: Source,
    test: Source,
    task: str,
    dev_size: int,
    seed: int,
    shared_sources: SharedSources,
    dev: Path,
) -> None:
    sample = sample_dev(source, test, task, Labels.load(names).names, shared_sources, dev_size, seed)
    announced(sample.used, source).save(dev)
