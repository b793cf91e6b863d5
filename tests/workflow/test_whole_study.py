"""Text pairs, from fine-tuning to every analysis, with data that holds markup."""

import csv
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
import tiny
import transformers
from studies import Study

from headprune.artifacts.examples import Examples
from headprune.artifacts.tables import read_table

MARKUP = "<script>alert(1)</script>"
ODD_NAME = "test's $(exit 1) &amp; more.csv"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def write_pairs(path, languages, count):
    """The label follows from the hypothesis's first word, so a few steps can learn it."""
    with path.open("w", newline="", encoding="utf-8") as handle:
        rows = csv.writer(handle)
        rows.writerow(["language", "premise", "hypothesis", "label"])
        for language in languages:
            items = tiny.examples(count, tiny.TEXTS, seed=count)
            for row, item in enumerate(items):
                premise = f"{items[row // 3].texts[0]} {MARKUP if language == 'no' else ''}"
                rows.writerow(
                    [
                        language,
                        premise,
                        f"{tiny.WORDS[row % 3]} " * 4 + item.texts[1][:2],
                        ["yes", MARKUP, "maybe"][row % 3],
                    ]
                )


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    tiny.save(tiny.model("xlm-roberta").base_model, folder / "model")
    write_pairs(folder / "train.csv", ["en"], 90)
    write_pairs(folder / ODD_NAME, ["en", "no"], 120)
    analyses = dict.fromkeys(["zero_shot", "transfer", "attention"], True) | {
        name: ["no"] for name in ("curves", "stability", "finetune_control")
    }
    study = Study(folder).configure(
        task=tiny.TEXTS,
        finetune={"steps": 80, "learning_rate": 0.005, "freeze_embeddings": False},
        data={"train": "train.csv", "test": ODD_NAME, "dev_from_test": True},
        dev_size=30,
        metric="macro_f1",
        shapley={"samples": 60},
        selection={"count": 2},
        analyses=analyses | {"curve_points": 5, "curve_permutations": 2, "control": {"steps": 5}},
    )
    study.run()
    return study


def test_fine_tuning_learns_and_the_carved_examples_stay_out_of_the_test(study):
    summary = read_table(study.results / "summary.tsv")
    assert summary["baseline"][0] > 0.9
    assert set(summary["pruned"]) == {2}
    dev, test = (Examples.load(study.results / f"examples/{split}/no.parquet").items for split in ("dev", "test"))
    assert (len(dev), len(test)) == (30, 90)
    assert not {item.texts[0] for item in dev} & {item.texts[0] for item in test}
    assert transformers.AutoConfig.from_pretrained(study.results / "checkpoint").id2label[0] == MARKUP


def test_the_analyses_agree_with_the_summary(study):
    def scores(name, query):
        return read_table(study.results / f"{name}.tsv").query(query)["score"].tolist()

    assert scores("analyses/zero_shot", "language == 'en'") == scores("summary", "language == 'en'")
    assert scores("analyses/transfer", "language == mask_language") == scores("summary", "method == 'shapley'")
    assert scores("analyses/transfer", "mask_language == 'en'") == scores("analyses/zero_shot", "method == 'shapley'")
    curves = read_table(study.results / "analyses/curves.tsv")
    assert set(curves["method"]) == {"shapley", "gradient", "random", "monte_carlo"}
    assert (curves.query("pruned == 0")["delta"] == 0).all()
    assert curves.query("pruned == 12")["score"].nunique() == 1
    assert read_table(study.results / "analyses/stability.tsv")["pruned"].tolist() == ["2 2 2"]
    assert read_table(study.results / "analyses/control.tsv")[["language", "method"]].to_numpy().tolist() == [
        ["no", "finetune"]
    ]


def test_the_controls_checkpoint_is_kept(study):
    assert read_table(study.results / "analyses/control.tsv")["language"].tolist() == ["no"]
    load = transformers.AutoModelForSequenceClassification.from_pretrained
    tuned, original = (load(study.results / name).classifier.dense.weight for name in ("control/no", "checkpoint"))
    assert 0 < (tuned - original).abs().max() < 0.01


def test_figures_and_tables_come_as_files(study):
    for name in ("choices", "gains", "maps", "correlation", "transfer", "curves"):
        assert (study.results / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
    for path in study.results.glob("figures/*.svg"):
        assert ElementTree.parse(path).getroot().tag.endswith("svg")
    for name in ("targeted", "zero_shot"):
        assert (study.results / f"tables/{name}.tex").read_text().startswith(r"\begin{tabular}{lrr}")
        assert read_table(study.results / f"tables/{name}.tsv")["method"][1] == "Shapley"


def test_the_report_is_offline_ordered_and_keeps_markup_as_text(study):
    page = Page((study.results / "report.html").read_text(encoding="utf-8"))
    headings = [
        "What to ship",
        "Every option",
        "Gains from",
        "Zero-shot",
        "Pruning curves",
        "Attention",
        "Stability",
        "Provenance",
    ]
    assert sorted(headings, key=page.text.index) == headings
    assert len(re.findall(r"no, layer \d, head \d: [+-]\d", page.text)) == 12
    assert ODD_NAME in page.text
    assert "script" not in {tag for tag, _ in page.tags}
    links = [
        value
        for _, attributes in page.tags
        for name, value in attributes.items()
        if name in ("src", "href", "xlink:href")
    ]
    assert all(link.startswith(("#", "data:")) for link in links)
