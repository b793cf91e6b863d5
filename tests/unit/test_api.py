import re

import pytest
import tiny
import torch
from scipy import stats
from studies import ROOT

import headprune


@pytest.mark.slow
def test_the_example_in_the_docs_runs(tmp_path, monkeypatch):
    model = tiny.planted_model((1, 2))
    tiny.save(model, tmp_path / "my-tagger")
    for seed, split in enumerate(("dev", "test")):
        tiny.write_tagged(tmp_path / f"{split}-zh.tsv", tiny.harmed_by((1, 2), model, 64, seed))
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(encoding="utf-8"), re.DOTALL
    ):
        exec(code, names)
    assert headprune.Mask.load("zh.json").gates.tolist() == tiny.gates_with((1, 2)).tolist()
    assert names["gain"].score > 0.99
    assert names["logits"].shape[0] == 2


def test_four_mended_examples_are_no_significant_gain():
    model, gates = tiny.planted_model((1, 2)), tiny.gates_with((1, 2))
    items = tiny.harmed_by((1, 2), model, 64, 0)
    mended = [item for item in items if tiny.stock_accuracy(model, [item]) < 1][:4]
    pruner = headprune.Pruner(model, tiny.tokenizer())
    gain = pruner.evaluate(headprune.Mask(gates, pruner.score(items, "random").model), mended)
    assert gain.score == 1
    assert gain.p_value == pytest.approx(stats.binomtest(4, 4).pvalue, abs=0.015)


def test_a_model_in_training_is_left_as_it_was():
    model = tiny.model().train()
    model.classifier.requires_grad_()
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    pruner = headprune.Pruner(model, tiny.tokenizer())
    first, second = (pruner.score(tiny.examples(8), samples=16, screen_samples=16).values for _ in range(2))
    assert first.tolist() == second.tolist(), "dropout must be off"
    assert all(module.training for module in model.modules())
    assert [name for name, weight in model.named_parameters() if weight.requires_grad] == [
        "classifier.weight",
        "classifier.bias",
    ]
    assert all(torch.equal(weight, before[name]) for name, weight in model.state_dict().items())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda pruner: pruner.score(tiny.examples(4), estimater="flip"), "Did you mean 'estimator'"),
        (lambda pruner: pruner.score(tiny.examples(4), "magnitude"), "no method 'magnitude'"),
        (lambda pruner: pruner.score([headprune.Example(("ba", "de"), ("ADJ",))]), "example 0"),
        (lambda pruner: pruner.score([headprune.Example(("ba",), ("ADV",))]), "ADV"),
        (lambda pruner: pruner.score("absent.tsv"), "absent.tsv"),
        (
            lambda pruner: pruner.select(pruner.score(tiny.examples(4), "random"), tiny.examples(4)),
            "count or a fraction",
        ),
        (lambda _: headprune.Pruner(tiny.model().base_model, tiny.tokenizer()), "no task head"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(headprune.InputError, match=message):
        call(headprune.Pruner(tiny.model(), tiny.tokenizer()))
