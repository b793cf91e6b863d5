"""The API on data as a notebook holds it."""

import datasets
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
import sacrebleu
import tiny
import tiny_text
import torch

import headprune

MODEL, ITEMS, GATES = tiny.model(), tiny.examples(12), tiny.gates_with((0, 0))
RECORDS = [{"tokens": list(item.texts), "ner_tags": list(item.labels)} for item in ITEMS]
NUMBERED = [{"tokens": row["tokens"], "ner_tags": list(map(tiny.LABELS.index, row["ner_tags"]))} for row in RECORDS]
CLASSES = datasets.Features(tokens=[datasets.Value("string")], ner_tags=[datasets.ClassLabel(names=tiny.LABELS)])
EXPECTED = pytest.approx(tiny.stock_accuracy(MODEL, ITEMS))


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (RECORDS, {}),
        (pd.DataFrame(RECORDS, index=range(100, 112)), {}),
        (datasets.Dataset.from_list(NUMBERED, CLASSES).shuffle(seed=0), {}),
        (datasets.Dataset.from_list(NUMBERED).to_pandas(), {"label_map": dict(enumerate(tiny.LABELS))}),
        (pd.DataFrame(RECORDS).set_axis(["a", "b"], axis=1), {"columns": {"text": "a", "label": "b"}}),
        ([row | {"lang": "de"} for row in RECORDS] + [RECORDS[0] | {"lang": "en"}], {"language": "de"}),
        ([row | {"split": "test"} for row in RECORDS] + [RECORDS[0] | {"split": "dev"}], {}),
    ],
)
def test_every_container_gives_the_stock_models_accuracy(data, options):
    assert headprune.Pruner(MODEL, tiny.tokenizer(), **options).evaluate(GATES, data).baseline == EXPECTED


def test_a_list_of_paths_is_read_as_one_set(tmp_path):
    paths = [tiny.write_tagged(tmp_path / "a.tsv", ITEMS[:5]), str(tiny.write_tagged(tmp_path / "b.tsv", ITEMS[5:]))]
    assert headprune.Pruner(MODEL, tiny.tokenizer()).evaluate(GATES, paths).baseline == EXPECTED


@pytest.mark.parametrize(
    "data",
    [
        7,
        None,
        np.zeros(3),
        {"tokens": []},
        [RECORDS[0], "a.tsv"],
        pd.DataFrame(),
        pd.DataFrame({"a": [1], "b": [2]}),
        pd.DataFrame({"tokens": [pd.NA], "ner_tags": [["ADJ"]]}),
        datasets.DatasetDict(test=datasets.Dataset.from_list(RECORDS)),
        [row | {"lang": code} for row, code in zip(RECORDS, ("de", "en"), strict=False)],
    ],
)
def test_anything_else_is_an_input_error(data):
    with pytest.raises(headprune.InputError):
        headprune.Pruner(MODEL, tiny.tokenizer()).evaluate(GATES, data)


def test_scores_draw_their_map_and_leave_matplotlibs_settings_alone():
    before, scores = dict(mpl.rcParams), headprune.Pruner(MODEL, tiny.tokenizer()).score(ITEMS, "gradient")
    cells = scores.plot().axes[0].patches
    assert np.argmin([sum(cell.get_facecolor()) for cell in cells]) == scores.values.argmax()
    assert (len(cells), dict(mpl.rcParams)) == (12, before)


def test_a_translator_gets_the_chrf_of_its_stock_translations():
    model, tokenizer, gates = tiny_text.model("marian"), tiny.tokenizer(), tiny_text.random_gates("marian")
    data = pd.DataFrame({"en": tiny_text.sentences(4), "de": tiny_text.sentences(4, seed=1)})
    edited, said = tiny_text.with_scaled_columns(model, gates), []
    for text in data["en"]:
        tokens = tokenizer(text, return_tensors="pt")["input_ids"]
        options = {"max_new_tokens": 2 * tokens.shape[1] + 10, "forced_eos_token_id": None}
        written = edited.generate(tokens, decoder_input_ids=torch.tensor([[2, 0]]), **options)
        said.append(tokenizer.decode(written[0], skip_special_tokens=True).strip())
    pruner = headprune.Pruner(model, tokenizer, language="de", metric="chrf")
    assert pruner.evaluate(gates, data).score == pytest.approx(
        sacrebleu.corpus_chrf(said, [list(data["de"])]).score / 100
    )
    assert set(pruner.score(data, samples=8, screen_samples=8).table["stack"]) == {"encoder", "decoder", "cross"}
    with pytest.raises(headprune.InputError, match="language="):
        headprune.Pruner(model, tokenizer)
