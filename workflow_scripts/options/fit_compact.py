"""Fit one language's compact model, and note what its served file does on the data that it has not seen."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.examples import Examples, with_blank_labels
from headprune.artifacts.fingerprints import ALGORITHMS, fingerprint
from headprune.artifacts.masks import mask_fingerprint
from headprune.artifacts.records import ModelCard
from headprune.config.blocks import Compact, Compute, Encoding, Precision
from headprune.engines.loading import GameMaker
from headprune.evaluation.compacting import Goal, compact_model
from headprune.models.corpus import Corpus
from headprune.tasks import TASKS
from headprune.workflow.exports import Option


def main(
    checkpoint: Path,
    card: Path,
    compact: Compact,
    metric: str,
    margin: float,
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    state: Path,
    budget: str,
    language: str,
    source: str,
    folder: Path,
    answers: Path,
    dev: Path | None = None,
    text: Path | None = None,
    choice: Path | None = None,
    candidates: Sequence[Path] = (),
) -> None:
    """`choice` names the teacher among the `candidates`."""
    loaded = GameMaker(checkpoint, encoding.task, precision, compute)
    model, best = loaded.model, Option.among(checkpoint, candidates, choice).mask
    if best and best.label_piece:
        encoding = encoding.model_copy(update={"label_piece": best.label_piece})
    labelled = Examples.load(dev).items if dev else []
    raw = Examples.load(text).items if text else []
    raw = with_blank_labels(raw, model.config.id2label[0], TASKS[encoding.task].per_token)
    corpora = [Corpus(model, loaded.tokenizer, each, encoding) if each else None for each in (labelled, raw)]
    # The vocabulary and the precision only decide what is written, so changing them trains nothing.
    data = [each and (each.as_state_key(), each.groups.tolist()) for each in corpora]
    training = compact.flops, compact.steps, best and mask_fingerprint(best), str(loaded.dtype), seed
    key = fingerprint(ALGORITHMS["options"], ModelCard.load(card).fingerprint, data, training)
    goal = Goal(compact, metric, margin, seed)
    small, found = compact_model(model, corpora[0], corpora[1], best, goal, loaded.dtype, state / f"compact-{key}.pt")
    small.about.update(source=source, language=language)
    small.save(folder)
    if found.predicted:
        found.predicted[budget] = found.predicted.pop("compact")
    if found.agreement:
        found.agreement[budget] = found.agreement.pop("compact")
    found.save(answers)
