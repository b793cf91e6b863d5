"""Gather the model's files from a folder or the Hub."""

from pathlib import Path

from headprune.models.fetching import gather_model


def main(
    model: str,
    revision: str | None,
    allow_pickle: bool,
    labels: list[str] | None,
    held: list[str],
    base: Path,
    architecture: dict[str, str] | None = None,
) -> None:
    gather_model(model, revision, allow_pickle, labels, base, architecture, held)
