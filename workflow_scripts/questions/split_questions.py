"""Split one language's questions into training and held-out ones."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.data import Source
from headprune.workflow.data_steps import Twins, sample_questions
from headprune.workflow.jobs import run_job


def main(
    scored: Path, source: Source, dev_source: Source | None, size: int, seed: int, twins: Twins, train: Path, test: Path
) -> None:
    training, held_out = sample_questions(source, dev_source, twins, Examples.load(scored), size, seed)
    training.save(train)
    held_out.used.save(test)


if __name__ == "__main__":
    run_job(main)
