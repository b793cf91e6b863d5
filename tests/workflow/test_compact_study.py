"""Every option for one language, from the dev subset to a served file."""

import json
import re
import sys

import numpy as np
import pytest
import tiny
import transformers
from studies import HARMFUL, Study, run

import headprune
from headprune.artifacts.tables import read_table

SETTINGS = {
    "languages": ["no"],
    "dev_size": 512,
    "methods": ["shapley"],
    "analyses": {"maps": False},
    "compact": {"flops": [0.5, 0.02], "steps": 64, "precision": "fp32"},
    "export": "compact",
}
SERVER = """
import sys
import onnxruntime, tokenizers
ids = tokenizers.Tokenizer.from_file(sys.argv[1] + "/tokenizer.json").encode("ba de ki").ids
session = onnxruntime.InferenceSession(sys.argv[1] + "/model.onnx")
print(session.run(["logits"], {"input_ids": [ids], "attention_mask": [[1] * len(ids)]})[0].ravel().tolist())
assert not {"torch", "headprune"} & set(sys.modules)
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study.create(tmp_path_factory.mktemp("compact"), **SETTINGS)
    study.output = study.run("all", "export", "results/tiny/onnx/shapley/no")
    return study


def model():
    return tiny.planted_model(*HARMFUL.values())


def test_every_options_score_is_the_stock_models_with_that_file(study):
    table = read_table(study.results / "choices.tsv")
    contract = "language option dev_score score delta ci_low ci_high p_value flops chosen"
    assert list(table)[:10] == contract.split()
    options = {
        "shapley",
        "output_bias",
        "shapley_output_bias",
        "output_layer",
        "tuned_gates",
        "compact",
        "compact_0.02",
    }
    assert set(table["option"]) - {"label_piece"} == options | {"unpruned"}
    test, scores = tiny.harmed_by(HARMFUL["no"], model(), 80, seed=3), table.set_index("option")["score"]
    assert scores["unpruned"] == pytest.approx(tiny.stock_accuracy(model(), test), abs=1e-5)
    for option in options - {"compact", "compact_0.02"}:
        edited = tiny.with_edited_weights(model(), headprune.Mask.load(study.results / f"masks/{option}/no.json"))
        assert scores[option] == pytest.approx(tiny.stock_accuracy(edited, test), abs=1e-5), option
    exported = transformers.AutoModelForTokenClassification.from_pretrained(study.results / "export/no")
    assert scores["compact"] == pytest.approx(tiny.stock_accuracy(exported, test), abs=1e-5)
    assert f"accuracy of {100 * scores['compact']:.1f}" in (study.results / "compact/no/README.md").read_text()
    assert all((study.results / file).exists() for file in table["file"])
    assert table.set_index("option")["flops"][["unpruned", "compact"]].tolist() == pytest.approx([1, 0.48], abs=0.03)


def test_the_terminal_and_the_report_name_the_one_chosen_option(study):
    (row,) = read_table(study.results / "choices.tsv").query("chosen").to_dict("records")
    assert row["p_holm"] < 0.05 and row["delta"] > 0
    page = (study.results / "report.html").read_text()
    for text in (study.output, page[: page.index("<figure")]):
        assert all(part in text for part in (f"Ship {row['option']}", f"{100 * row['delta']:+.1f}", row["file"]))
    assert "Ship this mask" not in page


def test_the_gain_beyond_the_bias_compares_two_refitted_models(study):
    scores = read_table(study.results / "choices.tsv").set_index("option")["score"]
    (delta,) = read_table(study.results / "analyses/beyond_bias.tsv")["delta"]
    assert delta == pytest.approx(scores["shapley_output_bias"] - scores["output_bias"], abs=1e-5)
    assert f"on both sides, {100 * delta:+.1f}" in (study.results / "report.html").read_text()


def test_exported_models_are_served_without_torch(study):
    inputs = tiny.tokenizer()("ba de ki", return_tensors="pt")
    with headprune.apply_mask(stock := model(), study.results / "masks/shapley/no.json"):
        expected = {"onnx/shapley/no": stock(**inputs).logits}
    expected["compact/no"] = headprune.CompactModel.load(study.results / "compact/no").model(**inputs).logits.detach()
    for folder, logits in expected.items():
        printed = run([sys.executable, "-c", SERVER, str(study.results / folder)], study.folder)
        np.testing.assert_allclose(json.loads(printed.splitlines()[-1]), logits.ravel(), atol=1e-4)


def test_the_api_gives_the_workflows_results(study):
    dev, test = (study.folder / f"data/{split}-no.tsv" for split in ("dev", "test"))
    pruner, table = headprune.Pruner(model(), tiny.tokenizer()), read_table(study.results / "choices.tsv")
    options = {name: pruner.fit(dev, name) for name in ("output_bias", "output_layer", "tuned_gates")}
    options["shapley"] = pruner.select(pruner.score(dev), dev)
    options["shapley_output_bias"] = pruner.fit(dev, "output_bias", on=options["shapley"])
    options["compact"] = pruner.fit(dev, "compact", flops=0.5, steps=64, precision="fp32")
    options["compact_0.02"] = pruner.fit(dev, "compact", flops=0.02, steps=64, precision="fp32")
    scores = {name: pruner.evaluate(option, test).score for name, option in options.items()}
    assert scores == pytest.approx(table.set_index("option")["score"][list(options)].to_dict(), abs=1e-5)
    assert pruner.choose(list(options.values()), dev) is options[table.query("chosen")["option"].item()]


def test_no_option_choice_or_export_descends_from_test_data(study):
    study.configure(**SETTINGS | {"dev_finetune": {}, "int8": True})
    targets = [f"results/tiny/{path}" for path in ("choices/no.json", "export/no")]
    output = study.run(*targets, "-n", "--forceall")
    assert all(f"rule {rule}:" in output for rule in ("fit_quick_options", "fit_compact", "judge_int8", "choose"))
    assert not re.search(r"data/test-|examples/test/|outcomes/", " ".join(re.findall(r"    input: (.*)", output)))


def test_a_new_budget_is_one_more_fit_and_a_new_vocabulary_trains_nothing(study):
    study.configure(**SETTINGS | {"compact": {"flops": [0.5, 0.02, 0.7], "steps": 64, "precision": "fp32"}})
    assert study.run("-n").count("rule fit_compact:") == 1
    study.configure(
        **SETTINGS | {"compact": {"flops": [0.5, 0.02], "steps": 64, "precision": "fp32", "vocabulary": "all"}}
    )
    assert "Resuming after step 64" in study.run("results/tiny/choices/models/compact/no")
