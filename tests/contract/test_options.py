"""Every option, fitted and served, against stock Transformers with edited weights."""

import copy

import numpy as np
import pytest
import tiny
import torch
from safetensors.torch import load_file

import headprune
from headprune.config.blocks import Encoding, Finetune
from headprune.data.subsets import hold_out
from headprune.engines.method_input import MethodInput
from headprune.models.masking import fold_mask
from headprune.scoring.methods import METHODS
from headprune.scoring.running import fit_mask
from headprune.training.finetuning import tuned_model
from headprune.training.rare_labels import MADE_PER_LABEL, made_up_examples

HARMFUL = (1, 2)
OPTIONS = {"output_bias": {}, "output_layer": {}, "tuned_gates": {"steps": 24}}
EVERY_TASK = pytest.mark.parametrize("task", [tiny.TAGGING, tiny.TEXTS])


def batch():
    return tiny.tokenizer()(["ba de ki lo", "mu na", "xy bo bo ka de"], padding=True, return_tensors="pt")


@pytest.mark.parametrize("architecture", tiny.CUTTABLE)
@EVERY_TASK
def test_a_mask_with_neurons_and_an_output_layer_equals_edited_weights(architecture, task, tmp_path):
    model = tiny.model(architecture, task)
    mask, stock = tiny.full_mask(model), model(**batch()).logits
    expected = tiny.with_edited_weights(model, mask, architecture)(**batch()).logits
    assert (expected - stock).abs().max() > 0.1
    mask.save(tmp_path / "mask.json")
    with headprune.apply_mask(model, tmp_path / "mask.json"):
        torch.testing.assert_close(model(**batch()).logits, expected, atol=1e-4, rtol=1e-4)
    heads = tiny.gates_with((0, 1))
    mixed = [expected[0], stock[1], tiny.with_scaled_columns(model, heads, architecture)(**batch()).logits[2]]
    with headprune.apply_masks(model, [mask, None, heads]):
        torch.testing.assert_close(model(**batch()).logits, torch.stack(mixed), atol=1e-4, rtol=1e-4)
    assert torch.equal(model(**batch()).logits, stock)
    items = tiny.examples(12, task)
    gain = headprune.Pruner(model, tiny.tokenizer()).evaluate(mask, items)
    fold_mask(model, mask)
    torch.testing.assert_close(model(**batch()).logits, expected, atol=1e-4, rtol=1e-4)
    assert gain.score == pytest.approx(tiny.stock_accuracy(model, items, task))


@pytest.mark.slow
@pytest.mark.parametrize("option", OPTIONS)
def test_each_option_repairs_a_planted_head_and_leaves_the_model_alone(option):
    model = tiny.planted_model(HARMFUL)
    before, pruner = copy.deepcopy(model.state_dict()), headprune.Pruner(model, tiny.tokenizer())
    dev, test = tiny.harmed_by(HARMFUL, model, 96), tiny.harmed_by(HARMFUL, model, 96, seed=1)
    mask = pruner.fit(dev, option, **OPTIONS[option])
    gain = pruner.evaluate(mask, test)
    assert gain.ci_low > 0
    assert gain.score == pytest.approx(tiny.stock_accuracy(tiny.with_edited_weights(model, mask), test))
    assert all(torch.equal(weight, before[name]) for name, weight in model.state_dict().items())


@pytest.mark.slow
def test_the_gates_held_out_answers_owe_nothing_to_their_own_labels():
    option = "tuned_gates"
    model = tiny.planted_model(HARMFUL)
    dev = tiny.harmed_by(HARMFUL, model, 48)
    held_out = hold_out(np.arange(48), 0)[1]
    spoilt = [
        headprune.Example(item.texts, ("ADJ",) * len(item.texts)) if row in held_out else item
        for row, item in enumerate(dev)
    ]
    settings = METHODS[option].parsed(OPTIONS[option])
    first, second = (fit_mask(option, MethodInput(tiny.game(model, each), 0, settings)) for each in (dev, spoilt))
    np.testing.assert_equal(first.held_out, second.held_out)
    assert sorted(first.held_out) == held_out.tolist()


def test_the_other_label_piece_reads_past_a_bare_marker():
    model, items = tiny.planted_model(), [headprune.Example(("一二", "ba", "xy"), tuple(tiny.LABELS))] * 8
    mask = headprune.Pruner(model, tiny.tokenizer()).fit(items + tiny.examples(2), "label_piece")
    assert mask.label_piece == "first_nonblank"
    test = tiny.examples(40)
    other = headprune.Pruner(model, tiny.tokenizer(), label_piece="first_nonblank").evaluate(tiny.gates_with(), test)
    gain = headprune.Pruner(model, tiny.tokenizer()).evaluate(mask, test)
    assert gain.baseline != gain.score == pytest.approx(other.baseline)


def test_a_bias_can_be_fitted_on_a_mask():
    model = tiny.planted_model(HARMFUL)
    pruner, dev = headprune.Pruner(model, tiny.tokenizer()), tiny.harmed_by(HARMFUL, model, 64)
    both = pruner.fit(dev, "output_bias", on=tiny.gates_with(HARMFUL))
    assert both.pruned == 1
    assert pruner.evaluate(both, dev).score > 0.98


def test_a_mask_keeps_its_neurons_and_output_layer_on_disk(tmp_path):
    full = tiny.full_mask(tiny.model())
    full.save(tmp_path / "mask.json")
    loaded = headprune.Mask.load(tmp_path / "mask.json")
    np.testing.assert_array_equal(loaded.neurons, full.neurons)
    np.testing.assert_array_equal(loaded.output.weight, full.output.weight)


def test_a_refit_is_refused_for_another_output_layer():
    model = tiny.model()
    mask = tiny.full_mask(model)
    model.classifier.weight.add_(0.1)
    for other, message in ((model, "another output layer"), (model.base_model, "no output layer")):
        with pytest.raises(headprune.InputError, match=message), headprune.apply_mask(other, mask):
            pass


@pytest.mark.parametrize(
    ("architecture", "option", "options", "message"),
    [
        ("deberta-v2-conv", "compact", {}, "convolution"),
        ("mpnet", "compact", {}, "'mpnet'"),
        ("bert", "output_layr", {}, "Did you mean 'output_layer'"),
        ("bert", "output_layer", {"steps": 3}, "unknown key 'steps'"),
        ("bert", "compact", {"flops": [0.2, 0.5]}, "one budget"),
        ("bert", "compact", {"on": tiny.gates_with()}, "Leave `on` out"),
    ],
)
def test_mistakes_are_explained(architecture, option, options, message):
    with pytest.raises(headprune.InputError, match=message):
        headprune.Pruner(tiny.model(architecture), tiny.tokenizer()).fit(tiny.examples(8), option, **options)


@pytest.mark.slow
@pytest.mark.usefixtures("without_export")
@pytest.mark.parametrize("option", [*OPTIONS, "compact", "finetune", "control"])
def test_a_label_that_dev_lacks_is_still_given(option, tmp_path):
    model = tiny.planted_model()
    random = np.random.default_rng(0)
    said = {word: tiny.LABELS[tiny.stock_logits(model, headprune.Example((word,), ())).argmax()] for word in tiny.WORDS}
    rare = min(tiny.LABELS, key=list(said.values()).count)

    def sentences(words, count):
        drawn = [tuple(map(str, random.choice(words, 4))) for _ in range(count)]
        return [headprune.Example(texts, tuple(said[word] for word in texts)) for texts in drawn]

    dev = sentences([word for word in said if said[word] != rare], 96)
    test = sentences([word for word in said if said[word] == rare], 48)
    pruner = headprune.Pruner(model, tiny.tokenizer())
    if option == "control":
        settings = Finetune(steps=100, learning_rate=1e-3, batch_size=16)
        start = tiny.save(model, tmp_path / "model"), dev, tiny.LABELS, Encoding(task=tiny.TAGGING)
        tuned = tuned_model(*start, settings, 0, model.device, tmp_path, keeps_rare_labels=True)
        recall = tiny.stock_accuracy(tuned, test)
    else:
        recall = pruner.evaluate(
            pruner.fit(dev, option, **(OPTIONS | {"compact": {"flops": 0.5, "precision": "fp32"}}).get(option, {})),
            test,
        ).score
    assert recall >= 0.8 * tiny.stock_accuracy(model, test) > 0.4


def test_a_tag_that_dev_lacks_gets_all_its_made_up_inputs_and_the_stock_model_gives_it():
    model = tiny.planted_model()
    said = {word: tiny.LABELS[tiny.stock_logits(model, headprune.Example((word,), ())).argmax()] for word in tiny.WORDS}
    rare = max(tiny.LABELS, key=list(said.values()).count)
    words = [word for word in said if said[word] != rare]
    drawn = [tuple(map(str, each)) for each in np.random.default_rng(0).choice(words, (20, 16))]
    corpus = tiny.game(model, [headprune.Example(texts, tuple(said[word] for word in texts)) for texts in drawn]).corpus
    made = made_up_examples(model, corpus, np.arange(20), seed=0)
    assert len(made) == MADE_PER_LABEL
    for item in made:
        logits = model(torch.tensor([item.tokens])).logits[0, item.positions]
        assert [tiny.LABELS[logits.argmax()]] == item.labels == [rare]
        assert len(item.tokens) <= 11


@pytest.mark.parametrize("architecture", ["bert", "deberta-v3", "modernbert"])
def test_fine_tuning_keeps_only_the_changed_weights_and_serves_them_on_the_shared_model(architecture, tmp_path):
    model, test = tiny.model(architecture), tiny.examples(12, seed=1)
    pruner, stock = headprune.Pruner(model, tiny.tokenizer()), model(**batch()).logits
    (tmp_path / "xx.safetensors").write_text("mine")
    pruner.fit(tiny.examples(24), "finetune", steps=8).save(tmp_path / "xx.json")
    assert (tmp_path / "xx.safetensors").read_text() == "mine"
    weights, tuned = load_file(tmp_path / "xx.json.safetensors"), copy.deepcopy(model)
    assert not any("embeddings" in name for name in weights)
    assert not tuned.load_state_dict(weights, strict=False).unexpected_keys
    with headprune.apply_mask(model, tmp_path / "xx.json"):
        torch.testing.assert_close(model(**batch()).logits, tuned(**batch()).logits)
    assert torch.equal(model(**batch()).logits, stock) and not torch.allclose(tuned(**batch()).logits, stock, atol=0.01)
    assert pruner.evaluate(tmp_path / "xx.json", test).score == pytest.approx(tiny.stock_accuracy(tuned, test))
    (tmp_path / "xx.json.safetensors").unlink()
    with pytest.raises(headprune.InputError, match="Copy the two files together"):
        headprune.Mask.load(tmp_path / "xx.json")
