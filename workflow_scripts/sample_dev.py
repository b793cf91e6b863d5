"""Draw one language's dev subset."""

from pathlib import Path

from headprune.artifacts.records import Labels
from headprune.config.data import Source, TaskName
from headprune.data.splits import dev_examples, read_language
from headprune.workflow.jobs import run


def main(
    names: Path, source: Source, task: TaskName, dev_size: int, seed: int, twins: dict[str, str], dev: Path
) -> None:
    examples = read_language(source, task, Labels.load(names).names, twins)
    dev_examples(examples, dev_size, carved=source.split == "test", seed=seed).save(dev)


if __name__ == "__main__":
    run(main)
