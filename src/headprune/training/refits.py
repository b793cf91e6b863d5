"""The options that cost one forward pass: a refitted output bias or layer, and the other `label_piece`."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from headprune.artifacts.masks import Mask, OutputChange, open_mask
from headprune.data.subsets import folds_of
from headprune.engines.features import all_features, stock_logits
from headprune.engines.method_input import Fitted, MethodInput
from headprune.engines.model_game import ModelGame
from headprune.models.anatomy import output_layer, weight_fingerprints
from headprune.tasks.tagging import other_label_piece
from headprune.tasks.task import Encoded
from headprune.training.logistic import refit
from headprune.training.rare_labels import MADE_PER_LABEL, made_up_examples

_FEATURES: WeakKeyDictionary[ModelGame, dict[bytes, Tensor]] = WeakKeyDictionary()
_MADE_UP: WeakKeyDictionary[ModelGame, list[Encoded]] = WeakKeyDictionary()


def as_it_is(given: MethodInput) -> Fitted:
    """The model's answers with nothing fitted, under the mask that it is given, if any."""
    game, gates = given.game, _gates(given)
    return Fitted(Mask(gates, game.identity), by_example(game, stock_logits(game, features_under(game, gates))))


def label_piece(given: MethodInput) -> Fitted:
    """The other `label_piece`. Where bare word markers are rare it gives no answers, and so is no option."""
    game = given.game
    setting = other_label_piece(game.corpus.items, game.corpus.encoding)
    answers = as_it_is(replace(given, game=game.with_label_piece(setting))).held_out if setting else {}
    return Fitted(Mask(_gates(given), game.identity, label_piece=setting), answers)


def output_bias(given: MethodInput) -> Fitted:
    """One number per label, which moves the labels' shares."""
    return _refitted(given, with_weight=False)


def whole_output_layer(given: MethodInput) -> Fitted:
    """The output layer's weight and bias."""
    return _refitted(given, with_weight=True)


def with_rare_labels(game: ModelGame, rows: np.ndarray, seed: int) -> tuple[ModelGame, np.ndarray]:
    """The game with made-up examples after its own, for a fit on `rows`, and the rows of those examples."""
    made = made_up_examples(game.model, game.corpus, rows, seed)
    return game.on_items([*game.corpus.items, *made]), len(game.corpus) + np.arange(len(made))


def by_example(game: ModelGame, logits: Tensor) -> dict[int, np.ndarray]:
    """From [positions, labels] to each example's label ids."""
    return dict(enumerate(np.split(logits.argmax(-1).numpy(), np.cumsum([len(gold) for gold in game.gold])[:-1])))


def as_change(game: ModelGame, bias: Tensor, weight: Tensor | None) -> OutputChange:
    original = weight_fingerprints(output_layer(game.model).weight)
    return OutputChange(
        bias.detach().cpu().numpy(), None if weight is None else weight.detach().cpu().numpy(), original
    )


def features_under(game: ModelGame, gates: np.ndarray) -> Tensor:
    """Options on the same game and gates share their forward pass, for as long as the game lives."""
    read_features(game, [gates])
    return _FEATURES[game][gates.astype(np.float32).tobytes()]


def read_features(game: ModelGame, all_gates: list[np.ndarray]) -> None:
    """Reads the features under several masks in one go, so that they share their lower layers."""
    known = _FEATURES.setdefault(game, {})
    new = {key: gates for gates in all_gates if (key := gates.astype(np.float32).tobytes()) not in known}
    if new:
        known.update(zip(new, all_features(game, np.stack(list(new.values()))), strict=True))


def _gates(given: MethodInput) -> np.ndarray:
    return (given.mask or open_mask(given.game.identity)).gates


def _refitted(given: MethodInput, with_weight: bool) -> Fitted:
    game, gates = given.game, _gates(given)
    if game not in _MADE_UP:
        _MADE_UP[game] = made_up_examples(game.model, game.corpus, np.arange(len(game.corpus)), given.seed)
    features = features_under(game, gates)
    gold = np.concatenate(game.gold)
    folds = np.repeat(folds_of(game.groups, given.seed), [len(ids) for ids in game.gold])
    positions = len(gold)
    if _MADE_UP[game]:
        made = game.on_items(_MADE_UP[game])
        # Together, a label's made-up examples weigh as much as a typical label's real ones.
        copies = max(1, round(np.median(np.unique(gold, return_counts=True)[1]) / MADE_PER_LABEL))
        features = torch.cat([features, features_under(made, gates).repeat(copies, 1)])
        gold = np.concatenate([gold, *made.gold * copies])
        folds = np.pad(folds, (0, len(gold) - positions), constant_values=-1)
    logits = stock_logits(game, features)
    found = refit(features if with_weight else features[:, :0], logits, torch.from_numpy(gold), folds)
    change = as_change(game, found.bias, found.weight if with_weight else None)
    mask = Mask(gates, game.identity, {"penalty": found.penalty}, output=change)
    return Fitted(mask, by_example(game, found.held_out[:positions]))
