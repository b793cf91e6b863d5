"""Local folders with the layouts and schemas of the Hub data sets in common use."""

import datasets
import pytest
import yaml
from datasets import ClassLabel, Dataset, Features, List, Value
from reading import read_examples

from headprune.config.data import Source
from headprune.data.trees import read_trees
from headprune.errors import InputError

TEXT = Value("string")
XNLI = {"premise": TEXT, "hypothesis": TEXT, "label": ClassLabel(names=["entailment", "neutral", "contradiction"])}
UDPOS = {"tokens": List(TEXT), "pos_tags": List(ClassLabel(names=["ADJ", "NOUN", "VERB"]))}


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)


def publish(folder, features, subsets):
    configs = []
    for subset, splits in subsets.items():
        for split, rows in splits.items():
            columns = dict(zip(features, map(list, zip(*rows, strict=True)), strict=True))
            Dataset.from_dict(columns, Features(features)).to_parquet(folder / subset / f"{split}-00000.parquet")
        files = [{"split": split, "path": f"{subset}/{split}-*"} for split in splits]
        configs.append({"config_name": subset, "data_files": files})
    (folder / "README.md").write_text(f"---\n{yaml.safe_dump({'configs': configs})}---\n")


def read(folder, subset, task, split="dev", **source):
    examples = read_examples(Source(language="xx", split=split, hub=str(folder), subset=subset, **source), task)
    return [(item.texts, item.labels) for item in examples.items]


def test_xnli(tmp_path):
    german = {"validation": [("Es regnet.", "Es ist nass.", 0), ("Ja.", "Eben.", -1)], "test": [("Ja.", "Nein.", 2)]}
    publish(tmp_path, XNLI, {"de": german, "en": {"test": [("Yes.", "NA", 1)]}})
    assert read(tmp_path, "de", "text_classification") == [(("Es regnet.", "Es ist nass."), ("entailment",))]
    assert read(tmp_path, "de", "text_classification", hub_split="test") == [(("Ja.", "Nein."), ("contradiction",))]
    for subset in ("fr", None):
        with pytest.raises(InputError, match=r"data\.subset"):
            read(tmp_path, subset, "text_classification")


def test_xtreme_without_a_dev_split(tmp_path):
    publish(tmp_path, UDPOS, {"udpos.Kazakh": {"test": [(["Ит", "үреді"], [1, 2])]}})
    assert read(tmp_path, "udpos.Kazakh", "token_classification", "test") == [(("Ит", "үреді"), ("NOUN", "VERB"))]
    with pytest.raises(InputError, match=r"no split dev or validation, only test.*data\.dev_from_test"):
        read(tmp_path, "udpos.Kazakh", "token_classification")


@pytest.mark.parametrize(
    ("upos", "row"),
    [
        (TEXT, (["zu", "dem"], ["ADP", "DET"], ["0", "1"])),
        (ClassLabel(names=["DET", "_", "ADP"]), (["zum", "zu", "dem"], [1, 2, 0], ["None", "0", "1"])),
    ],
)
def test_universal_dependencies(tmp_path, upos, row):
    features = {"text": TEXT, "tokens": List(TEXT), "upos": List(upos), "head": List(TEXT), "xpos": List(TEXT)}
    publish(tmp_path, features, {"de_gsd": {"dev": [("zum", *row, row[0])]}})
    assert read(tmp_path, "de_gsd", "token_classification") == [(("zu", "dem"), ("ADP", "DET"))]


def test_trees_pass_over_multiword_tokens(tmp_path):
    row = (["zum", "zu", "dem"], ["None", "2", "0"], ["_", "case", "root"])
    publish(tmp_path, dict.fromkeys(["tokens", "head", "deprel"], List(TEXT)), {"de_gsd": {"dev": [row]}})
    [tree] = read_trees(Source(language="de", split="dev", hub=str(tmp_path), subset="de_gsd"), 9, 0).trees
    assert (tree.words, tree.governors, tree.relations) == (["zu", "dem"], [1, -1], ["case", "root"])


def test_an_edit_is_seen(tmp_path):
    for label, name in enumerate(["entailment", "neutral"]):
        publish(tmp_path, XNLI, {"en": {"dev": [("Yes.", "Sure.", label)]}})
        assert read(tmp_path, "en", "text_classification") == [(("Yes.", "Sure."), (name,))]


def test_parquet_file_keeps_its_class_names(tmp_path):
    publish(tmp_path, UDPOS, {"en": {"dev": [(["Big", "dogs"], [0, 1])]}})
    source = Source(language="en", split="dev", files=[str(tmp_path / "en/dev-00000.parquet")])
    [item] = read_examples(source, "token_classification").items
    assert (item.labels, item.origin) == (("ADJ", "NOUN"), "dev-00000.parquet, row 1")


def test_delimited_files_keep_their_text(tmp_path):
    (tmp_path / "test.tsv").write_text('text\tlabel\nNA\tgood\n"Well\tbad\n')
    assert read(tmp_path, None, "text_classification", "test") == [(("NA",), ("good",)), (('"Well',), ("bad",))]


def test_loading_scripts_are_not_run(tmp_path):
    (tmp_path / f"{tmp_path.name}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="scripts are never run"):
        read(tmp_path, None, "text_classification")
    assert not (tmp_path / "ran").exists()


def publish_csv(folder, text, features):
    (folder / "test.csv").write_text(text)
    card = {"dataset_info": {"features": features}}
    (folder / "README.md").write_text(f"---\n{yaml.safe_dump(card)}---\n")


@pytest.mark.parametrize(
    ("names", "cells", "label_map", "labels"),
    [
        (["wet", "dry"], [1, 0, -1], {}, ["dry", "wet"]),
        (["wet", "dry"], ["dry", "wet"], {}, ["dry", "wet"]),
        (["wet", "dry"], [1, 0], {"0": "rain", "1": "sun"}, ["sun", "rain"]),
        (["1", "2", "3"], [0, 2], {}, ["1", "3"]),
        (["1", "2", "3"], [1, 3], {}, ["1", "3"]),
    ],
)
def test_csv_keeps_the_class_names_of_its_card(tmp_path, names, cells, label_map, labels):
    features = [{"name": "text", "dtype": "string"}, {"name": "label", "dtype": {"class_label": {"names": names}}}]
    publish_csv(tmp_path, "text,label\n" + "".join(f"NA,{cell}\n" for cell in cells), features)
    found = read(tmp_path, None, "text_classification", "test", label_map=label_map)
    assert found == [(("NA",), (label,)) for label in labels]


def test_csv_keeps_the_tag_names_of_its_card(tmp_path):
    tags = {"name": "tags", "sequence": {"class_label": {"names": ["VERB", "NOUN"]}}}
    publish_csv(tmp_path, "tokens,tags\nDogs run,1 0\nGo,[0]\n", [{"name": "tokens", "dtype": "string"}, tags])
    found = read(tmp_path, None, "token_classification", "test")
    assert found == [(("Dogs", "run"), ("NOUN", "VERB")), (("Go",), ("VERB",))]
