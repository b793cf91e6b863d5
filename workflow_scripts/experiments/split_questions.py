"""Split one language's questions into training and held-out ones."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.data import Source
from headprune.workflow.data_steps import SharedSources, sample_questions


def main(
    scored: Path,
    source: Source,
    dev_source: Source | None,
    size: int,
    seed: int,
    shared_sources: SharedSources,
    train: Path,
    test: Path,
) -> None:
    training, held_out = sample_questions(source, dev_source, shared_sources, Examples.load(scored), size, seed)
    training.save(train)
    held_out.used.save(test)
