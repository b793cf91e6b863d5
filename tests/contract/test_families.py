"""Every family and task, against stock Transformers."""

import numpy as np
import pytest
import tiny
import tiny_text
import torch
import transformers

import headprune
from headprune.engines.hooked import HookedEngine
from headprune.engines.packed import PackedEngine
from headprune.models.families import FAMILIES
from headprune.models.masking import fold_mask

EVERY_FAMILY = pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
EVERY_TASK = pytest.mark.parametrize("task", [tiny.TAGGING, tiny.TEXTS])
SIZE = tiny.LAYERS * tiny.HEADS


def batch():
    return tiny.tokenizer()(["ba de ki lo", "mu na", "xy bo bo ka de"], padding=True, return_tensors="pt")


def engine_logits(game, gates, restarts):
    rows = np.arange(len(game.corpus))
    gates = torch.tensor(gates, dtype=torch.float32).view(len(gates), len(rows), tiny.LAYERS, tiny.HEADS)
    return torch.stack(
        list(game.engine.logits(game.corpus, rows, game.corpus.positions(rows, game.device), gates, restarts))
    )


def test_every_family_has_a_test_model():
    encoders = {model_type for model_type, *_ in tiny.ARCHITECTURES.values()}
    assert encoders | set(tiny_text.ARCHITECTURES) == set(FAMILIES)


@EVERY_FAMILY
@EVERY_TASK
def test_open_gates_give_stock_logits_and_a_closed_gate_equals_zeroed_columns(architecture, task):
    model = tiny.model(architecture, task)
    stock = model(**batch()).logits
    with headprune.apply_mask(model, tiny.gates_with()):
        assert torch.equal(model(**batch()).logits, stock)
    gates = tiny.gates_with((0, 1), (2, 3))
    with headprune.apply_mask(model, gates):
        closed = model(**batch()).logits
    torch.testing.assert_close(closed, tiny.with_scaled_columns(model, gates, architecture)(**batch()).logits)
    assert (closed - stock).abs().max() > 0.01
    assert torch.equal(model(**batch()).logits, stock)


@EVERY_FAMILY
def test_each_row_of_a_batch_can_have_its_own_mask(architecture):
    model = tiny.model(architecture)
    masks = [tiny.gates_with((0, 0)), None, tiny.gates_with((1, 2), gate=3.0)]
    with headprune.apply_masks(model, masks):
        mixed = model(**batch()).logits
    for row, gates in enumerate(masks):
        alone = model if gates is None else tiny.with_scaled_columns(model, gates, architecture)
        torch.testing.assert_close(mixed[row], alone(**batch()).logits[row], atol=1e-4, rtol=1e-4)


@EVERY_FAMILY
def test_a_folded_mask_gives_the_gated_logits(architecture):
    model, gates = tiny.model(architecture), np.random.default_rng(0).random((tiny.LAYERS, tiny.HEADS))
    with headprune.apply_mask(model, gates):
        gated = model(**batch()).logits
    fold_mask(model, gates)
    torch.testing.assert_close(model(**batch()).logits, gated, atol=1e-4, rtol=1e-4)


@EVERY_FAMILY
@EVERY_TASK
@pytest.mark.parametrize("padded", [False, True], ids=["cpu layout", "accelerator layout"])
def test_the_fast_path_equals_the_plain_one(architecture, task, padded):
    model, items = tiny.model(architecture, task), tiny.examples(9, task)
    fast, plain = tiny.game(model, items, task), tiny.game(model, items, task, fast=False)
    assert isinstance(fast.engine, HookedEngine if architecture in tiny.HOOKED else PackedEngine)
    fast.engine.pads |= padded
    random = np.random.default_rng(0)
    variants = np.tile(random.random((9, SIZE)) > 0.3, (5, 1, 1))
    for index, head in enumerate([11, 5, 2, 9], start=1):
        variants[index:, :, head] ^= True
    restarts = [0, 2, 1, 0, 2]
    torch.testing.assert_close(
        engine_logits(fast, variants, restarts), engine_logits(plain, variants, restarts), atol=1e-4, rtol=1e-4
    )
    rows = np.arange(9)
    np.testing.assert_array_equal(fast.play(rows, variants), plain.play(rows, variants))
    for objective in ("loss", "smooth_metric"):
        np.testing.assert_allclose(
            fast.gradients(rows, variants[0], objective), plain.gradients(rows, variants[0], objective), atol=1e-4
        )


@EVERY_FAMILY
@EVERY_TASK
def test_a_game_counts_the_stock_models_right_answers(architecture, task):
    model, items, gates = tiny.model(architecture, task), tiny.examples(12, task), tiny.gates_with((0, 2), (1, 1))
    stock = tiny.with_scaled_columns(model, gates, architecture)
    answers = [[tiny.LABELS[index] for index in tiny.stock_logits(stock, item, task).argmax(-1)] for item in items]
    right = [np.sum(np.array(said) == item.labels) for said, item in zip(answers, items, strict=True)]
    game = tiny.game(model, items, task, batch_tokens=40)
    assert game.play(np.arange(12), np.tile(gates.ravel(), (1, 12, 1))).tolist() == [right]


@EVERY_FAMILY
def test_bf16_stays_close_to_fp32(architecture):
    model, items, gates = tiny.model(architecture), tiny.examples(9), np.ones((1, 9, SIZE))
    half, full = tiny.game(model, items, dtype=torch.bfloat16), tiny.game(model, items)
    assert 0 < (engine_logits(half, gates, [0]) - engine_logits(full, gates, [0])).abs().mean() < 0.05
    gradients = [game.gradients(np.arange(9), gates[0], "smooth_metric").ravel() for game in (half, full)]
    assert np.corrcoef(gradients)[0, 1] > 0.95
    assert model.dtype == torch.float32


def test_an_unknown_architecture_is_refused_by_name():
    model = transformers.AlbertModel(transformers.AlbertConfig(vocab_size=9, embedding_size=8, **tiny.SIZES))
    with pytest.raises(headprune.InputError, match="'albert'"), headprune.apply_mask(model, tiny.gates_with()):
        pass
