"""Architectures that a user declares, and decoders with a classification head."""

import copy

import numpy as np
import pytest
import tiny
import tiny_text
import torch
import transformers

import headprune
from headprune.engines.features import all_features, stock_logits
from headprune.errors import InputError
from headprune.models.checkpoints import load_model
from headprune.models.families import DECLARED
from headprune.models.fetching import gather_model

PATHS = {"layers": "encoder.layer", "output_projection": "attention.output.dense"}
LABELS = {"id2label": dict(enumerate(tiny.LABELS))}


@pytest.fixture
def ernie():
    config = transformers.ErnieConfig(vocab_size=len(tiny.TOKENS), pad_token_id=1, **LABELS, **tiny.SIZES)
    yield tiny.scrambled(transformers.ErnieForTokenClassification(config))
    DECLARED.clear()


def test_a_declared_architecture_scores_as_its_zeroed_columns_do(ernie):
    items, edited, before = tiny.examples(20), copy.deepcopy(ernie), copy.deepcopy(ernie.state_dict())
    edited.ernie.encoder.layer[1].attention.output.dense.weight[:, 16:24] = 0
    with pytest.raises(InputError, match="declare_architecture"):
        headprune.Pruner(ernie, tiny.tokenizer())
    headprune.declare_architecture(ernie, **PATHS)
    pruner = headprune.Pruner(ernie, tiny.tokenizer())
    assert pruner.evaluate(tiny.gates_with((1, 2)), items).score == pytest.approx(tiny.stock_accuracy(edited, items))
    torch.testing.assert_close(ernie.state_dict(), before, atol=0, rtol=0)
    with pytest.raises(InputError, match="no rules for the architecture 'ernie'"):
        pruner.score(items, "lrp")


@pytest.mark.parametrize(
    ("path", "fault"),
    [
        ("attention.self.query", "before the attention"),
        ("output.dense", "does not mix 4 heads"),
        ("attn.o", "not found"),
        ("attention", "linear layer"),
    ],
)
def test_the_probe_refuses_a_wrong_part(ernie, path, fault):
    with pytest.raises(InputError, match=fault):
        headprune.declare_architecture(ernie, layers="encoder.layer", output_projection=path)
    assert not DECLARED


def test_the_config_declares_an_architecture_for_every_job(ernie, tmp_path):
    gather_model(str(tiny.save(ernie, tmp_path / "model")), None, False, None, tmp_path / "fetched", PATHS)
    tiny.save(load_model(tmp_path / "fetched", tiny.TAGGING), tmp_path / "tuned")
    DECLARED.clear()
    assert tiny.game(load_model(tmp_path / "tuned", tiny.TAGGING), tiny.examples(2)).layout.shape == (3, 4)


@pytest.mark.parametrize("architecture", tiny.HOOKED)
@pytest.mark.parametrize("task", [tiny.TAGGING, tiny.TEXTS])
def test_the_output_layer_of_a_model_on_the_hook_engine_can_be_refitted(architecture, task):
    model, items = tiny.model(architecture, task), tiny.examples(24, task)
    pruner = headprune.Pruner(model, tiny.tokenizer())
    mask = pruner.fit(items, "output_layer", precision="fp32")
    with headprune.apply_mask(model, mask):
        served = tiny.stock_accuracy(model, items, task)
    assert pruner.evaluate(mask, items).score == pytest.approx(served)


@pytest.mark.parametrize(
    ("name", "pad"), [("qwen3", 1), ("llama", None), ("gpt2", 2), ("bloom", 1), ("gemma3_text", 1)]
)
def test_a_decoder_labels_texts_as_it_does_one_by_one(name, pad):
    """The padding id may be missing, or be the end token that closes every text."""
    model = tiny_text.model(name, auto=transformers.AutoModelForSequenceClassification, pad_token_id=pad, **LABELS)
    items, gates = tiny.examples(24, tiny.TEXTS), tiny.gates_with((0, 1), (1, 3))
    pruner = headprune.Pruner(model, tiny.tokenizer())
    expected = tiny.stock_accuracy(tiny_text.with_scaled_columns(model, gates), items, tiny.TEXTS)
    assert pruner.evaluate(gates, items).score == pytest.approx(expected)
    mask = pruner.fit(items, "output_layer", precision="fp32")
    with headprune.apply_mask(model, mask):
        served = tiny.stock_accuracy(model, items, tiny.TEXTS)
    assert pruner.evaluate(mask, items).score == pytest.approx(served)
    assert model.config.pad_token_id == pad


def test_shapley_finds_the_head_that_harms_a_decoders_accuracy():
    model = tiny_text.model("qwen3", auto=transformers.AutoModelForSequenceClassification, **LABELS)
    model = tiny_text.with_scaled_columns(model, np.where(tiny.gates_with((1, 2)), 0.05, 4))
    teacher = tiny_text.with_scaled_columns(model, tiny.gates_with((1, 2)))
    items = [
        headprune.Example(item.texts, (tiny.LABELS[tiny.stock_logits(teacher, item, tiny.TEXTS).argmax()],))
        for item in tiny.examples(64, tiny.TEXTS)
    ]
    pruner = headprune.Pruner(model, tiny.tokenizer())
    mask = pruner.select(pruner.score(items, samples=256, precision="fp32"), items, precision="fp32")
    assert (mask.gates[1, 2], pruner.evaluate(mask, items).score) == (0, 1)


def test_a_tie_in_bf16_is_not_taken_for_another_output_layer_but_a_hook_is():
    model = tiny.model("eurobert", tiny.TEXTS)
    items = tiny.examples(8, tiny.TEXTS)
    model.classifier.bias -= tiny.stock_logits(model, items[0], tiny.TEXTS)[0]
    gates = tiny.gates_with()[None]
    (features,) = all_features(tiny.game(model, items, tiny.TEXTS, torch.bfloat16), gates)
    due = torch.cat([tiny.stock_logits(model, item, tiny.TEXTS) for item in items])
    torch.testing.assert_close(stock_logits(tiny.game(model, items, tiny.TEXTS), features), due, atol=0.05, rtol=0)
    model.classifier.register_forward_hook(lambda _, __, logits: logits / 2)
    with pytest.raises(InputError, match="last linear layer"):
        all_features(tiny.game(model, items, tiny.TEXTS, torch.bfloat16), gates)
