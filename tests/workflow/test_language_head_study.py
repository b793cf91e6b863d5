"""Every LAHIS experiment, on a decoder with planted language heads."""

import numpy as np
import pytest
import tiny
import tiny_text
import torch
import transformers
from studies import Study

import headprune
from headprune.artifacts.examples import Examples
from headprune.artifacts.tables import read_table


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decoder")
    tiny.save(tiny_text.planted_decoder(), folder / "model")
    for language in ("en", "de"):
        tiny_text.write_squad(folder / f"data/xquad.{language}.json", language, 40)
    experiments = {"off_target": True, "conflict": True, "soft_mask": ["de"], "steering_tokens": 4}
    study = Study(folder).configure(
        task="language_modeling",
        languages=["en", "de"],
        data={"folder": "data", "dev_from_test": True},
        dev_size=12,
        methods=["lahis"],
        export="soft",
        lahis=experiments | {"candidates": 0.17, "soft_mask_training": {"gates": 2, "questions": 8}},
    )
    study.run("all", "export")
    return study


def test_the_planted_heads_are_found_and_hit_their_own_language(study):
    heads = read_table(study.results / "language_heads.tsv")
    planted = {"general": tiny_text.GENERAL_HEAD} | {code: tiny_text.LANGUAGE_HEADS[code] for code in ("en", "de")}
    assert {row.heads_of: (row.layer, row.head) for row in heads.itertuples()} == planted
    table = read_table(study.results / "perplexity.tsv")
    assert list(table)[:3] == ["heads_of", "language", "ratio"]
    table = table.set_index(["heads_of", "language"])
    for own, other in (("en", "de"), ("de", "en")):
        assert table["ci_low"][own, own] > max(table["random_high"][own, own], table["ci_high"][other, own])
        assert table["ratio"]["random", own] == table["random_ratio"]["general", own]


def test_a_ratio_is_the_stock_models(study):
    model, gates = tiny_text.planted_decoder(), tiny.gates_with(tiny_text.LANGUAGE_HEADS["de"])
    items = Examples.load(study.results / "examples/test/de.parquet").items

    def mean_loss(stock):
        losses, counts = zip(*(tiny_text.stock_loss(stock, item) for item in items), strict=True)
        return np.average(losses, weights=counts)

    ratio = read_table(study.results / "perplexity.tsv").query("heads_of == language == 'de'")["ratio"].item()
    assert np.log(ratio) == pytest.approx(
        mean_loss(tiny_text.with_scaled_columns(model, gates)) - mean_loss(model), 1e-3
    )


def test_each_experiment_has_its_random_control_and_its_section(study):
    for name in ("off_target", "conflict"):
        table = read_table(study.results / f"analyses/{name}.tsv")
        assert set(table["method"]) == {"suppress", "suppress_random", "enhance", "enhance_random"}
        assert set(zip(table["language"], table["heads"], strict=True)) == {("de", 1)}
    assert read_table(study.results / "analyses/soft_mask.tsv")["method"].tolist() == ["soft", "soft_random"]
    page = (study.results / "report.html").read_text(encoding="utf-8")
    assert all(title in page for title in ("LLM language heads", "Off-target", "Conflicting contexts", "Soft mask"))


def test_the_soft_mask_applies_and_exports(study):
    model, tokens = tiny_text.planted_decoder(), tiny.tokenizer()("ka ke ki", return_tensors="pt")["input_ids"]
    with headprune.apply_mask(model, study.results / "masks/soft/de.json"):
        gated = model(tokens).logits
    assert not torch.allclose(gated, model(tokens).logits)
    exported = transformers.AutoModelForCausalLM.from_pretrained(study.results / "export/de")
    torch.testing.assert_close(exported(tokens).logits, gated)


def test_no_soft_mask_needs_the_test_text_or_shapley_values(study):
    jobs = study.planned("results/tiny/masks/soft/de.json", "--forceall")
    assert "train_soft_mask:de" in jobs
    assert not {"sample_test:de", "shapley:de"} & jobs


def test_check_reads_the_text_and_the_questions(study):
    output = study.check()
    assert all(part in output for part in ("de dev: 40 rows read, 12 used", "de test questions: 80", "up to date"))


def test_check_names_a_language_that_cannot_be_identified(study, tmp_path):
    for code, text in (("en", "en"), ("qq", "de")):
        tiny_text.write_squad(tmp_path / f"data/xquad.{code}.json", text, 40)
    other = Study(tmp_path).configure(
        task="language_modeling",
        model=str(study.folder / "model"),
        languages=["en", "qq"],
        data={"folder": "data", "dev_from_test": True},
        dev_size=12,
        lahis={"off_target": True},
    )
    assert "cannot identify the language 'qq'" in other.check(fails=True)
