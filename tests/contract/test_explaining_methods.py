"""Confidence, LRP, LAHIS and learned gates."""

import numpy as np
import pytest
import tiny
import tiny_text
import torch

import headprune
from headprune.artifacts.examples import Example
from headprune.artifacts.heads import Layout
from headprune.config.experiments import SoftMask
from headprune.engines.method_input import MethodInput
from headprune.models.anatomy import stack_layers
from headprune.scoring.lrp import relevance_rules
from headprune.scoring.running import fit_mask, rank_heads
from headprune.training.dropout import quick_dropout
from headprune.training.hard_concrete import HardConcrete

WITH_LRP = [
    name
    for name in [*(name for name in tiny.ARCHITECTURES if not name.endswith("conv")), *tiny_text.TRANSLATORS]
    if name not in ("modernbert", "eurobert")
]


def model_and_inputs(name, task=tiny.TEXTS):
    tokens = tiny.tokenizer()("ba de ki lo mu", return_tensors="pt")["input_ids"]
    if name in tiny_text.TRANSLATORS:
        return tiny_text.model(name), {"input_ids": tokens, "decoder_input_ids": tokens.flip(1), "use_cache": False}
    return tiny.model(name, task), {"input_ids": tokens}


@pytest.mark.parametrize("name", WITH_LRP)
def test_relevance_is_conserved_and_the_model_is_unchanged(name):
    model, inputs = model_and_inputs(name)
    # A bias absorbs relevance.
    for key, weight in model.named_parameters():
        weight *= not key.endswith("bias")
    entering = []

    def enter(_, given):
        entering.append(given[0].detach().requires_grad_())
        return entering[-1], *given[1:]

    for _, layers in stack_layers(model)[:2]:
        layers[0].register_forward_pre_hook(enter)

    def logit_and_relevance():
        entering.clear()
        top = model(**inputs).logits.flatten(0, -2)[-1].max()
        gradients = torch.autograd.grad(top, entering)
        return top.item(), sum((each * states).sum().item() for each, states in zip(gradients, entering, strict=True))

    before = logit_and_relevance()
    with relevance_rules(model):
        assert logit_and_relevance() == pytest.approx((before[0], before[0]), rel=1e-3)
    assert before[1] != pytest.approx(before[0], rel=0.01)
    assert logit_and_relevance() == before


@pytest.mark.parametrize("name", ["bert", "deberta-v3", "t5", "marian"])
def test_lrp_shares_add_up_in_each_layer_and_a_cut_off_head_gets_none(name):
    if name in tiny_text.TRANSLATORS:
        gates = np.ones_like(tiny_text.random_gates(name))
        gates[1, 2] = 0
        game = tiny_text.game(tiny_text.with_scaled_columns(tiny_text.model(name), gates), tiny_text.examples(name, 6))
    else:
        game = tiny.game(tiny.with_scaled_columns(tiny.model(name), tiny.gates_with((1, 2)), name), tiny.examples(6))
    shares = rank_heads("lrp", MethodInput(game, 0)).values.reshape(-1, tiny.HEADS)
    np.testing.assert_allclose(shares.sum(1), 1, rtol=1e-5)
    assert np.argwhere(shares == 0).tolist() == [[1, 2]]


def test_confidence_is_the_mean_largest_weight_without_the_end_token():
    model, items = tiny_text.model("t5"), tiny_text.examples("t5", 5)
    found = rank_heads("confidence", MethodInput(tiny_text.game(model, items), 0)).values.reshape(-1, tiny.HEADS)
    eager, peaks = tiny_text.model("t5", attn_implementation="eager"), []
    for item in items:
        tokens, labels = (tiny.tokenizer()(text, return_tensors="pt").input_ids for text in item.texts + item.labels)
        output = eager(tokens, labels=labels, output_attentions=True)
        encoder, decoder, cross = (
            torch.cat(each) for each in (output.encoder_attentions, output.decoder_attentions, output.cross_attentions)
        )
        peaks.append([each.amax(-1) for each in (encoder[..., :-1, :-1], decoder, cross[..., :-1])])
    expected = torch.cat([torch.cat(stack, -1).mean(-1) for stack in zip(*peaks, strict=True)])
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("language", tiny_text.LANGUAGES)
def test_lahis_finds_the_planted_language_head(language):
    texts = [Example((text,), ()) for text in tiny_text.sentences(24, tiny_text.LANGUAGES[language])]
    table = headprune.Pruner(tiny_text.planted_decoder(), tiny.tokenizer()).score(texts, "lahis").table
    top = table.nlargest(2, "value")[["layer", "head"]].itertuples(index=False, name=None)
    assert set(top) == {tiny_text.LANGUAGE_HEADS[language], tiny_text.GENERAL_HEAD}


def test_lahis_follows_its_formula_on_an_encoder():
    game = tiny.game(tiny.model(), tiny.examples(10))
    steps = np.eye(game.size).reshape(-1, tiny.LAYERS, tiny.HEADS) * 0.01

    def losses(gates):
        edited, labels = tiny.with_scaled_columns(game.model, gates), map(torch.from_numpy, game.gold)
        logits = (tiny.stock_logits(edited, item) for item in tiny.examples(10))
        return np.array(list(map(torch.nn.functional.cross_entropy, logits, labels)))

    gradients = np.array([(losses(1 + step) - losses(1 - step)) / 0.02 for step in steps])
    expected = np.abs(gradients).mean(1) * (gradients < 0).mean(1)
    np.testing.assert_allclose(rank_heads("lahis", MethodInput(game, 0)).values, expected, atol=1e-3)


def test_a_soft_mask_moves_only_its_gates_and_lowers_the_loss():
    texts = [Example((text,), ()) for text in tiny_text.sentences(16, tiny_text.LANGUAGES["de"])]
    game = tiny_text.game(tiny_text.planted_decoder(), texts)
    mask = fit_mask("soft", MethodInput(game, 0, SoftMask(gates=2), rank_heads("lahis", MethodInput(game, 0)))).mask
    assert set(map(tuple, np.argwhere(mask.gates != 1))) == {tiny_text.LANGUAGE_HEADS["de"], tiny_text.GENERAL_HEAD}
    before, after = game.score(np.stack([np.ones_like(mask.gates), mask.gates]), "perplexity")
    assert after < before


def test_hard_concrete_draws_are_open_as_often_as_the_penalty_assumes():
    gates = HardConcrete(Layout((("encoder", 1), ("decoder", 1)), 4), 1, penalty=0.5, learning_rate=0.1)
    gates.log_alpha.data[0] = torch.tensor([-3.0, -1, 0, 3])
    torch.manual_seed(0)
    draws = gates.draw(40_000)
    torch.testing.assert_close((draws[:, 0] > 0).float().mean(0), gates.open_probability()[0], atol=0.01, rtol=0)
    assert (draws[:, 1] == 1).all()
    assert gates.loss().item() == pytest.approx(0.5 * gates.open_probability().sum().item())
    np.testing.assert_allclose(gates.test_gates(), [[0, 0.22273, 0.5, 1], [1] * 4], atol=1e-4)


def test_l0_gates_keep_the_heads_that_the_loss_needs():
    texts = [Example((text,), ()) for text in tiny_text.sentences(32, tiny_text.LANGUAGES["es"])]
    values = rank_heads("l0", MethodInput(tiny_text.game(tiny_text.planted_decoder(), texts), 0)).values
    assert {divmod(head, 4) for head in np.flatnonzero(values > 0)} == {(2, 0), tiny_text.GENERAL_HEAD}


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_quick_dropout_drops_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    ones = torch.ones(401, 499)
    with quick_dropout(tiny.model()):
        dropped, untouched = torch.nn.Dropout(share)(ones), torch.nn.Dropout(share).eval()(ones)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - share)])
    for lane in range(4):
        assert (dropped.ravel()[lane::4] == 0).float().mean() == pytest.approx(share, abs=0.01)
    assert torch.equal(untouched, ones)
