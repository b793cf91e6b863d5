"""Reads the benchmarks' data."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.data import Source, TaskName
from headprune.data.labels import match_labels
from headprune.data.reading import read_examples
from headprune.models.fetching import label_names_of


def read_dev(file: Path, task: TaskName, checkpoint: Path) -> Examples:
    examples = read_examples(Source(language="", split="dev", files=[str(file)]), task)
    return match_labels(examples, label_names_of(checkpoint))
