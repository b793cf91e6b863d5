"""`headprune compact` and `headprune predict`, without a config."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import tiny
import transformers
from studies import run

COMMAND = str(Path(sys.executable).with_name("headprune"))
QUICK = ["--flops", "0.3", "--config", "compact={steps: 16}", "int8=false"]


def prepare(folder, model):
    tiny.save(model, folder / "my model")
    (folder / "text [1].txt").write_text("\n".join(" ".join(each.texts) for each in tiny.examples(80)))
    return [COMMAND, "compact", "my model", "text [1].txt", "--out", "small"]


def predict(folder, text):
    return subprocess.run([COMMAND, "predict", "small"], cwd=folder, input=text, capture_output=True)


def served_logits(folder, *texts, **options):
    batch = transformers.AutoTokenizer.from_pretrained(folder)(*texts, return_tensors="np", **options)
    return batch, onnxruntime.InferenceSession(folder / "model.onnx").run(["logits"], dict(batch))[0][0]


def test_a_classifier_needs_only_text_and_a_second_run_computes_nothing(tmp_path):
    command = prepare(tmp_path, tiny.model(task=tiny.TEXTS))
    output = run([*command, *QUICK], tmp_path)
    assert re.search(r"Agreement: .* not accuracy\n  Speed: .* ms a text.*\n  Size: .* MB", output)
    assert "Score:" not in output
    names = json.loads((tmp_path / "small/labels.json").read_text())["id2label"]
    single, pair = (names[str(served_logits(tmp_path / "small", *each)[1].argmax())] for each in (["ba"], ["ki", "lo"]))
    assert predict(tmp_path, "\ufeffba\r\n\nki\tlo\n".encode()).stdout.decode() == f"{single}\n\n{pair}\n"
    assert b"Line 2 of the input is not UTF-8" in predict(tmp_path, b"ba\n\xe9\n").stderr
    (tmp_path / "small/notes.txt").write_text("mine")
    assert "jobs done" not in run([*command, *QUICK], tmp_path)
    assert (tmp_path / "small/notes.txt").read_text() == "mine"


def test_an_entity_tagger_is_scored_by_its_entities_and_prints_spans(tmp_path):
    model = tiny.planted_model()
    model.config.id2label = dict(enumerate(["B-PER", "B-LOC", "O"]))
    model.config.label2id = {name: index for index, name in model.config.id2label.items()}
    command = prepare(tmp_path, model)
    (tmp_path / "test.tsv").write_text("".join(f"{word}\tB-PER\nxy\tO\n\n" for word in tiny.WORDS[:9]))
    assert "Score:      test entity F1" in run([*command, "--test", "test.tsv", *QUICK], tmp_path)
    words = tiny.WORDS[:12]
    batch, logits = served_logits(tmp_path / "small", words, is_split_into_words=True)
    tags = [model.config.id2label[np.argmax(logits[batch.word_to_tokens(word).start])] for word in range(len(words))]
    spans = json.loads(predict(tmp_path, " ".join(words).encode()).stdout)
    expected = [(word, tag[2:]) for word, tag in zip(words, tags, strict=True) if tag != "O"]
    assert [(span["text"], span["label"]) for span in spans] == expected != []


@pytest.mark.parametrize(
    ("taken", "options", "message"),
    [
        ("small/README.md", [], "Name a new folder"),
        ("small-study/study.yaml", [], "Give --out another name"),
        ("dev.tsv", ["--dev", "dev.tsv"], "--dev needs --test"),
        ("other.tsv", ["--test", "test.tsv"], "test.tsv is not a file"),
        ("other.tsv", ["--flops", "8"], "compact.flops"),
    ],
)
def test_mistakes_are_explained_before_anything_is_written(taken, options, message, tmp_path):
    command = prepare(tmp_path, tiny.model())
    (tmp_path / taken).parent.mkdir(exist_ok=True)
    (tmp_path / taken).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    assert message in run([*command, *options], tmp_path, fails=True)
    assert sorted(tmp_path.rglob("*")) == before
    assert (tmp_path / taken).read_text() == "mine"


def test_a_model_without_a_task_head_is_refused(tmp_path):
    command = prepare(tmp_path, tiny.model().base_model)
    assert "not saved as a fine-tuned classifier" in run(command, tmp_path, fails=True)
