"""Take one language's test examples."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import Labels
from headprune.config.data import Source, TaskName
from headprune.data.splits import held_out_examples, read_language
from headprune.workflow.jobs import run


def main(
    names: Path,
    seen: list[Path],
    source: Source,
    task: TaskName,
    test_size: int | None,
    carved_size: int | None,
    seed: int,
    twins: dict[str, str],
    test: Path,
) -> None:
    examples = read_language(source, task, Labels.load(names).names, twins)
    held_out_examples(examples, test_size, carved_size, seed, [Examples.load(path) for path in seen]).save(test)


if __name__ == "__main__":
    run(main)
