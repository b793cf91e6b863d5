"""Split one language's questions into training and held-out ones."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.data import Source
from headprune.data.splits import read_language, split_questions
from headprune.workflow.jobs import run


def main(
    scored: Path,
    source: Source,
    dev_source: Source | None,
    size: int,
    seed: int,
    twins: dict[str, str],
    train: Path,
    test: Path,
) -> None:
    dev = read_language(dev_source, "question_answering", [], twins) if dev_source else None
    questions = read_language(source, "question_answering", [], twins)
    training, held_out = split_questions(dev, questions, Examples.load(scored), size, seed)
    training.save(train)
    held_out.save(test)


if __name__ == "__main__":
    run(main)
