"""Record which model the study is about."""

from pathlib import Path

from headprune.artifacts.fingerprints import ADAPTER, fingerprint, model_fingerprint
from headprune.artifacts.records import ModelCard
from headprune.models.anatomy import identity_of
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.models.fetching import read_origin
from headprune.models.vetting import vet


def main(base: Path, checkpoint: Path, task: str, card: Path) -> None:
    model = load_model(checkpoint, task, dtype="auto")
    warnings, identity = vet(model, load_tokenizer(checkpoint)), identity_of(model).to_record()
    weights = model_fingerprint(checkpoint)
    # Earlier releases loaded these files as another model, so their stored measurements must not be found.
    if hasattr(model.config, "clf_pooling") or ((checkpoint / ADAPTER).exists() and model.can_generate()):
        weights = fingerprint(weights, "as trained")
    ModelCard(identity=identity, origin=read_origin(base), fingerprint=weights, warnings=warnings).save(card)
