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


@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_words_past_the_length_limit_count_as_wrong(metric):
    model = tiny.planted_model()
    short = [headprune.Example(tuple(tiny.WORDS[start : start + 6]), ("ADJ",) * 6) for start in range(0, 24, 6)]
    said = [[tiny.LABELS[index] for index in tiny.stock_logits(model, item).argmax(-1)] for item in short]
    items = [headprune.Example(item.texts * 2, tuple(tags * 2)) for item, tags in zip(short, said, strict=True)]
    gain = headprune.Pruner(model, tiny.tokenizer(), metric=metric, max_length=8).evaluate(tiny.gates_with(), items)
    # Half of each label's words are right, and no answer is wrong.
    assert gain.score == pytest.approx(1 / 2 if metric == "accuracy" else 2 / 3)


def test_a_score_never_counts_what_the_option_was_fitted_to(caplog):
    model = tiny.planted_model((1, 2))
    dev, test = (tiny.harmed_by((1, 2), model, 32, seed) for seed in (0, 1))
    pruner = headprune.Pruner(model, tiny.tokenizer())
    mask = pruner.fit(dev, "output_layer")
    assert pruner.evaluate(mask, test + dev[:9]) == pruner.evaluate(mask, test)
    assert "9 of 41 test examples repeat the dev data" in caplog.text
    told = headprune.Pruner(model, tiny.tokenizer(), held_out=test).fit(dev + test[:9], "output_layer")
    assert "9 of 41 dev examples repeat the test data" in caplog.text
    assert pruner.evaluate(told, test).score == pytest.approx(pruner.evaluate(mask, test).score, abs=0.02)


def test_a_programs_integer_labels_are_the_models_own_but_a_files_are_not(tmp_path):
    items, pruner = tiny.examples(12), headprune.Pruner(tiny.model(), tiny.tokenizer())
    rows = [{"tokens": list(each.texts), "labels": list(map(tiny.LABELS.index, each.labels))} for each in items]
    assert pruner.evaluate(tiny.gates_with(), rows).score == pytest.approx(tiny.stock_accuracy(tiny.model(), items))
    (tmp_path / "dev.tsv").write_text("ba\t0\nde\t1\n\nki\t2\n")
    with pytest.raises(headprune.InputError, match=r"Name each number in label_map"):
        pruner.score(tmp_path / "dev.tsv")


def test_errors_name_the_apis_own_arguments():
    rows = [{"a": ["ba"], "b": ["ba"], "c": ["ADJ"]}] * 2
    with pytest.raises(headprune.InputError, match="columns") as error:
        headprune.Pruner(tiny.model(), tiny.tokenizer()).score(rows)
    assert "data.format" not in str(error.value)
