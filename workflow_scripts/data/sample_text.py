"""Take one language's raw text."""

from pathlib import Path

from headprune.config.data import Source
from headprune.workflow.data_steps import announced, sample_text


def main(source: Source, held_out: list[Source], task: str, seed: int, text: Path) -> None:
    announced(sample_text(source, held_out, task, seed).used, source).save(text)
