"""Compact models from raw text, for languages with labels, with only a test, and with neither."""

import pytest
import tiny
from studies import HARMFUL, Study

import headprune
from headprune.artifacts.examples import Examples
from headprune.artifacts.records import Choice
from headprune.artifacts.tables import read_table

DATA = {"dev": "data/dev-{lang}.tsv", "test": "data/test-{lang}.tsv", "unlabelled": "data/text-{lang}.txt"}
SETTINGS = {
    "languages": ["no"],
    "unlabelled_languages": ["zh", "yo"],
    "data": DATA,
    "methods": [],
    "compact": {"flops": 0.3, "steps": 100},
    "dev_finetune": {"steps": 32},
    "int8": True,
    "margin": 0.1,
    "dev_size": 512,
}


def sentences(language):
    return tiny.examples(400, seed=ord(language[0]))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study.create(tmp_path_factory.mktemp("unlabelled"), **SETTINGS)
    for language in ("no", "zh", "yo"):
        # The first five are test sentences of `no`.
        lines = [" ".join(item.texts) for item in [*tiny.examples(5, seed=3), *sentences(language)]]
        (study.folder / f"data/text-{language}.txt").write_text("\n".join(lines), encoding="utf-8")
    study.output = study.run("all", "results/tiny/export/yo")
    return study


def test_every_language_has_a_compact_model_beside_its_rivals(study):
    table = read_table(study.results / "choices.tsv")
    options = table.groupby("language")["option"].agg(set)
    assert options["zh"] == options["yo"] == {"unpruned", "int8", "compact"}
    assert options["no"] >= options["zh"] | {"finetune", "output_layer"}
    assert table.query("chosen").set_index("language")["option"][["zh", "yo"]].tolist() == ["compact"] * 2
    assert table.query("language == 'yo'")["score"].isna().all()
    assert all((study.results / file).exists() for file in table["file"])
    assert read_table(study.results / "summary.tsv").empty
    assert "5 of 405 unlabelled texts repeat" in study.output


def test_agreement_is_with_the_stock_model_on_texts_that_were_held_out(study):
    small = headprune.CompactModel.load(study.results / "compact/yo")
    words = [
        item.texts[0].split() for item in Examples.load(study.results / "examples/unlabelled/yo.parquet").items[:50]
    ]
    said = [headprune.Example(tuple(each), tuple(tags)) for each, tags in zip(words, small.predict(words), strict=True)]
    (row,) = read_table(study.results / "choices.tsv").query("language == 'yo' and chosen").to_dict("records")
    assert small.about["texts"] == 405 - 50
    assert row["agreement"] == pytest.approx(tiny.stock_accuracy(tiny.planted_model(*HARMFUL.values()), said), abs=0.01)
    assert row["agreement_low"] < row["agreement"] <= row["agreement_high"]
    for text in (
        study.output,
        (study.results / "report.html").read_text(),
        (study.results / "compact/yo/README.md").read_text(),
    ):
        assert f"{100 * row['agreement']:.1f}" in text and "not accuracy" in text


def test_with_labels_the_student_learns_from_the_best_option(study):
    scores = read_table(study.results / "choices.tsv").query("language == 'no'").set_index("option")["score"]
    teacher = Choice.load(study.results / "choices/teachers/no.json").chosen
    assert scores["compact"] - scores["unpruned"] > (scores[teacher] - scores["unpruned"]) / 2 > 0


def test_a_study_may_have_no_labels_at_all(study):
    study.configure(
        **SETTINGS | {"languages": [], "unlabelled_languages": ["yo"], "data": {"unlabelled": DATA["unlabelled"]}}
    )
    assert "yo raw text: 405 read" in study.check()
    output = study.run()
    assert "rule fit_compact" not in output
    assert "yo: Smaller, and agrees with the original" in output
    assert read_table(study.results / "choices.tsv")["language"].unique().tolist() == ["yo"]
