"""Gather the model's files from a folder or the Hub."""

from pathlib import Path

from headprune.models.fetching import gather_model
from headprune.workflow.jobs import run_job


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


if __name__ == "__main__":
    run_job(main)
