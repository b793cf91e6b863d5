"""Read the training examples."""

from pathlib import Path

from headprune.config.data import Source
from headprune.workflow.data_steps import announced, read_train


def main(source: Source, task: str, tests: list[Source], train: Path) -> None:
    announced(read_train(source, task, tests), source).save(train)
