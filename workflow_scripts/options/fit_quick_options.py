"""Fit the options that share a forward pass, and note every one's answers on dev examples that it has not seen."""

from pathlib import Path

from headprune.artifacts.masks import Mask, open_mask
from headprune.artifacts.records import DevAnswers
from headprune.config.blocks import Compute, Encoding, Precision
from headprune.engines.loading import load_game
from headprune.engines.method_input import MethodInput
from headprune.scoring.methods import METHODS
from headprune.scoring.running import fit_mask
from headprune.training.refits import as_it_is, read_features


def main(
    checkpoint: Path,
    dev: Path,
    options: list[str],
    encoding: Encoding,
    precision: Precision,
    seed: int,
    compute: Compute,
    masks: list[Path],
    answers: Path,
    shapley: Path | None = None,
) -> None:
    game = load_game(checkpoint, dev, encoding, precision, compute)
    given = {"shapley": Mask.load(shapley)} if shapley else {}
    read_features(game, [mask.gates for mask in (open_mask(game.identity), *given.values())])
    predicted = {}
    for option, path in zip(options, masks, strict=True):
        fitted = fit_mask(option, MethodInput(game, seed, mask=given.get(METHODS[option].builds_on or "")))
        fitted.mask.save(path)
        predicted[option] = fitted.held_out
    for name, mask in {"unpruned": None, **given}.items():
        predicted[name] = as_it_is(MethodInput(game, seed, mask=mask)).held_out
    DevAnswers.of(game.corpus, predicted).save(answers)
