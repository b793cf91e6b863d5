"""Record which model the study is about."""

from pathlib import Path

from headprune.artifacts.fingerprints import model_fingerprint
from headprune.artifacts.records import ModelCard
from headprune.models.anatomy import identity_of
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.models.fetching import read_origin
from headprune.models.vetting import vet
from headprune.workflow.jobs import run_job


def main(base: Path, checkpoint: Path, task: str, card: Path) -> None:
    model = load_model(checkpoint, task, dtype="auto")
    warnings, identity = vet(model, load_tokenizer(checkpoint)), identity_of(model).to_record()
    fingerprint = model_fingerprint(checkpoint)
    ModelCard(identity=identity, origin=read_origin(base), fingerprint=fingerprint, warnings=warnings).save(card)


if __name__ == "__main__":
    run_job(main)
