"""Gather the model's files from a folder or the Hub."""

from pathlib import Path

from headprune.models.fetching import gather_model
from headprune.workflow.jobs import run_job


def main(model: str, revision: str | None, allow_pickle: bool, labels: list[str] | None, base: Path) -> None:
    gather_model(model, revision, allow_pickle, labels, base)


if __name__ == "__main__":
    run_job(main)
