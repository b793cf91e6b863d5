"""Reads the benchmarks' data."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.data import Source
from headprune.data.labels import match_labels
from headprune.models.fetching import label_names_of
from headprune.tasks import TASKS


def read_dev(file: Path, task: str, checkpoint: Path) -> Examples:
    examples = TASKS[task].read(Source(language="", split="dev", files=[str(file)]))
    return match_labels(examples, label_names_of(checkpoint))
