"""Record which model the study is about."""

from pathlib import Path

from headprune.artifacts.fingerprints import model_fingerprint
from headprune.artifacts.records import ModelCard
from headprune.models.anatomy import identity_of
from headprune.models.checkpoints import load_model
from headprune.workflow.jobs import run_job


def main(base: Path, checkpoint: Path, task: str, card: Path) -> None:
    identity = identity_of(load_model(checkpoint, task, dtype="auto")).to_record()
    origin = (base / "ORIGIN").read_text(encoding="utf-8")
    ModelCard(identity=identity, origin=origin, fingerprint=model_fingerprint(checkpoint)).save(card)


if __name__ == "__main__":
    run_job(main)
