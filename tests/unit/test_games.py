import numpy as np
import pytest
import tiny
import tiny_text
import torch
from accelerate import dispatch_model
from accelerate.hooks import AlignDevicesHook, add_hook_to_module
from torch.utils.flop_counter import FlopCounterMode

from headprune.artifacts.examples import Examples
from headprune.config.blocks import Compute
from headprune.engines.loading import GameMaker
from headprune.engines.packed import PackedEngine
from headprune.models.anatomy import layers_of
from headprune.models.batching import length_sorted_batches
from headprune.models.devices import claim_devices

SIZE = tiny.LAYERS * tiny.HEADS


@pytest.mark.parametrize("padded", [False, True])
def test_batches_keep_to_the_budget_and_lose_nothing(padded):
    lengths = np.random.default_rng(0).integers(1, 130, 500)
    batches = length_sorted_batches(lengths, 120, padded)
    assert sorted(np.concatenate(batches)) == list(range(500))
    for batch in batches:
        assert len(batch) == 1 or (lengths[batch].max() * len(batch) if padded else lengths[batch].sum()) <= 120


def test_batches_shrink_after_running_out_of_memory():
    model, items, gates = tiny.model(), tiny.examples(40), np.ones((1, 40, SIZE))
    game = tiny.game(model, items)
    logits = game.engine.logits

    def cramped(corpus, rows, *rest):
        if corpus.lengths[rows].sum() > 60:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return logits(corpus, rows, *rest)

    game.engine.logits = cramped
    np.testing.assert_array_equal(game.play(np.arange(40), gates), tiny.game(model, items).play(np.arange(40), gates))
    assert game.batch_tokens <= 60


def test_duplicate_masks_are_free_and_masks_share_their_lower_layers():
    def cost(*masks):
        game = tiny.game(tiny.model(), tiny.examples(20))
        game.predict(np.stack(masks))
        return game.flops

    plain, top = tiny.gates_with(), tiny.gates_with((2, 0))
    assert cost(plain, top, plain, top) == cost(plain, top) < 1.25 * cost(plain)


@pytest.mark.parametrize("architecture", ["bert", "deberta-v3"])
@pytest.mark.parametrize("seed", range(4))
def test_closed_heads_are_left_out_and_the_logits_are_the_stock_models(architecture, seed, monkeypatch):
    monkeypatch.setattr("headprune.engines.dense._can_prepack", lambda *_: False)
    random = np.random.default_rng(seed)
    model, items, rows = tiny.model(architecture), tiny.examples(6), np.arange(6)
    masks = [random.random((tiny.LAYERS, tiny.HEADS)).astype(np.float32) * (random.random(tiny.HEADS) > 0.5)]
    # Each mask redraws one layer, so it opens heads in a layer whose outputs the one before has computed.
    for layer in random.integers(tiny.LAYERS, size=6):
        masks.append(masks[-1].copy())
        masks[-1][layer] = random.random(tiny.HEADS) > 0.7
    game = tiny.game(model, items)
    with torch.no_grad():
        found = list(game.variants(rows, game.corpus.positions(rows, game.device), np.stack(masks)))
    for mask, logits in zip(masks, found, strict=True):
        edited = tiny.with_scaled_columns(model, mask, architecture)
        torch.testing.assert_close(
            logits, torch.cat([tiny.stock_logits(edited, item) for item in items]), atol=1e-4, rtol=0
        )

    def cost(mask):
        before = game.flops
        game.predict(mask[None])
        return game.flops - before

    assert cost(masks[-1]) < 0.9 * cost(np.ones_like(masks[-1]))


def test_predictions_come_back_in_the_order_of_the_masks():
    game = tiny.game(tiny.planted_model((0, 1)), tiny.examples(20), batch_tokens=50)
    masks = [tiny.gates_with(), tiny.gates_with((0, 1)), tiny.gates_with((2, 2), (1, 0)), tiny.gates_with()]
    for mask, together in zip(masks, game.predict(np.stack(masks)), strict=True):
        assert np.concatenate(together).tolist() == np.concatenate(game.predict(mask[None])[0]).tolist()


@pytest.mark.parametrize("architecture", ["bert", "deberta-v3"])
def test_flops_agree_with_torchs_counter(architecture, monkeypatch):
    # The counter does not know oneDNN's operators.
    monkeypatch.setattr("headprune.engines.dense._can_prepack", lambda *_: False)
    game = tiny.game(tiny.model(architecture), tiny.examples(20), dtype=torch.bfloat16)
    assert game.engine
    with FlopCounterMode(display=False) as counter:
        game.play(np.arange(20), np.random.default_rng(0).random((3, 20, SIZE)) > 0.2)
    # Ours leaves out the task head.
    assert game.flops == pytest.approx(counter.get_total_flops(), rel=0.01)


@pytest.mark.parametrize("architecture", ["xlm-roberta", "deberta-v3"])
def test_the_inner_loop_never_reads_a_value_on_the_host(architecture):
    """Meta tensors have no values, so anything that would make the host wait for a GPU raises here."""
    corpus = tiny.game(tiny.model(architecture), tiny.examples(6)).corpus
    engine, rows = PackedEngine(tiny.model(architecture).to("meta"), torch.bfloat16), np.arange(6)
    positions = corpus.positions(rows, torch.device("meta"))
    gates = torch.ones(3, 6, tiny.LAYERS, tiny.HEADS, device="meta")
    assert [each.shape for each in engine.logits(corpus, rows, positions, gates, [0, 2, 1])] == [
        (len(positions.gold), 3)
    ] * 3


@pytest.mark.parametrize("name", ["llama", "t5"])
def test_a_model_under_a_device_map_plays_the_same_game_and_keeps_its_hooks(name, tmp_path):
    items, plain = tiny_text.examples(name, 5), tiny_text.game(tiny_text.model(name), tiny_text.examples(name, 5))
    compute = Compute(device="cpu", device_map="auto", gradient_checkpointing=True)
    loaded = GameMaker(tiny.save(plain.model, tmp_path), plain.corpus.task.name, "fp32", compute)
    # On several devices, accelerate gives each layer a forward of its own. One CPU needs none, so it is asked.
    dispatch_model(loaded.model, {"": "cpu"}, force_hooks=True)
    for layer in layers_of(loaded.model):
        add_hook_to_module(layer, AlignDevicesHook("cpu"))
    forwards = [vars(layer)["forward"] for layer in layers_of(loaded.model)]
    game, rows = loaded(Examples(items), plain.corpus.encoding), np.arange(5)
    gates = np.ones((2, 5, game.size))
    gates[1, :, tiny.HEADS] = 0
    np.testing.assert_allclose(game.play(rows, gates), plain.play(rows, gates), rtol=1e-5)
    np.testing.assert_allclose(
        game.gradients(rows, gates[1], "loss"), plain.gradients(rows, gates[1], "loss"), atol=1e-5
    )
    assert [vars(layer)["forward"] for layer in layers_of(loaded.model)] == forwards


def test_jobs_take_different_devices_before_they_share_one(tmp_path):
    assert [claim_devices(["first", "second"], tmp_path, 1) for _ in range(4)] == [[0], [1], [0], [1]]
