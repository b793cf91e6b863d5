"""Read the training examples."""

from pathlib import Path

from headprune.config.data import Source, TaskName
from headprune.data.reading import read_examples
from headprune.data.splits import announced
from headprune.workflow.jobs import run


def main(source: Source, task: TaskName, train: Path) -> None:
    announced(read_examples(source, task)).save(train)


if __name__ == "__main__":
    run(main)
