"""A compact model's folder, as ONNX Runtime and Transformers see it."""

import json
import re
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
import tiny
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic

import headprune
from headprune.compact import onnx as served_file
from headprune.compact.blocks import blocks_of, layer_shapes
from headprune.config.blocks import Encoding
from headprune.evaluation.served import evaluate_served

pytestmark = pytest.mark.slow
BATCHES = [[["ba"]], [["ba de ki lo " * 9, "mu", "xy bo"], ["na", "de de", "ka"]]]


def own_tokenizer():
    names = ["input_ids", "token_type_ids", "attention_mask"]
    backend, special = tiny.tokenizer().backend_tokenizer, tiny.tokenizer().special_tokens_map
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, model_input_names=names, **special)


def narrowed(model, counts, texts=None):
    blocks = blocks_of(model)
    for block, count in zip(blocks, counts, strict=True):
        block.keep(torch.arange(count))
    return headprune.CompactModel.of(model, own_tokenizer(), Encoding(task=tiny.TAGGING), layer_shapes(blocks), texts)


def assert_agree(folder, small, tolerance=1e-4, file="model.onnx"):
    tokenizer, session = transformers.AutoTokenizer.from_pretrained(folder), onnxruntime.InferenceSession(folder / file)
    for texts in BATCHES:
        (found,) = session.run(["logits"], dict(tokenizer(*texts, padding=True, return_tensors="np")))
        inputs = small.tokenizer(*texts, padding=True, return_tensors="pt")
        real = inputs["attention_mask"].bool().numpy() if found.ndim == 3 else ...
        np.testing.assert_allclose(found[real], small.model(**inputs).logits.detach().numpy()[real], atol=tolerance)


@pytest.mark.parametrize(
    ("architecture", "task"),
    [
        *(
            (each, task)
            for each in ("bert", "xlm-roberta", "deberta-v3", "modernbert")
            for task in (tiny.TAGGING, tiny.TEXTS)
        ),
        ("distilbert", tiny.TEXTS),
        ("electra", tiny.TAGGING),
    ],
)
def test_a_fitted_model_is_saved_loaded_and_served_alike(architecture, task, tmp_path, monkeypatch):
    model, dev, test = tiny.model(architecture, task), tiny.examples(16, task), tiny.examples(12, task, seed=1)
    pruner, texts = (
        headprune.Pruner(model, own_tokenizer()),
        [" ".join(each.texts) for each in tiny.examples(24, seed=2)],
    )
    labelled = dev if architecture == "bert" else None
    small = pruner.fit(labelled, "compact", flops=0.3, steps=16, precision="fp32", unlabelled=texts)
    gain = pruner.evaluate(small, test)
    small.save(tmp_path)
    loaded = headprune.CompactModel.load(tmp_path)
    assert type(loaded.model) is type(model)
    assert pruner.evaluate(loaded, test) == gain
    assert_agree(tmp_path, small)
    assert_agree(tmp_path, loaded)
    config = json.loads((tmp_path / "config.json").read_text())
    assert config["architectures"] == [type(model).__name__]
    assert {"model_type", "id2label", "label2id", "pad_token_id", "max_position_embeddings"} <= config.keys()
    assert b"/headprune/" not in (tmp_path / "onnx/model.onnx").read_bytes()
    card, names = (tmp_path / "README.md").read_text(), {}
    assert f"accuracy of {100 * gain.score:.1f} on 12 test examples" in card
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*)```", card, re.DOTALL)[1], names)
    answers = [names["tags_of"](each.texts) if task == tiny.TAGGING else names["label_of"](each.texts) for each in test]
    assert answers == small.predict([each.texts for each in test])


def test_a_model_without_heads_takes_the_same_inputs_and_its_halved_embeddings_can_be_quantised(tmp_path):
    model = tiny.model()
    table = model.get_input_embeddings().weight
    table.copy_(table.half())
    small = narrowed(model, [0, 5, 0, 0, 0, 48], texts=["ba de"])
    small.save(tmp_path)
    assert_agree(tmp_path, small)
    graph = onnx.load(tmp_path / "model.onnx").graph
    assert [list(each.dims) for each in graph.initializer if each.data_type == onnx.TensorProto.FLOAT16] == [
        [len(tiny.TOKENS) - 3, 32]
    ]
    assert sum(node.op_type == "LayerNormalization" for node in graph.node) == 3
    quantize_dynamic(tmp_path / "model.onnx", tmp_path / "own.onnx")
    assert_agree(tmp_path, small, tolerance=0.5, file="own.onnx")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    whole, small = narrowed(tiny.model(), [4, 48] * 3), narrowed(tiny.model(), [1, 8, 0, 0, 2, 9])
    small.about.update(precision="int8", flops=0.2)
    root = tmp_path_factory.mktemp("served")
    whole.save(root / "whole", with_weights=False)
    small.save(root / "small")
    return root / "whole", root / "small", small


def test_an_int8_file_holds_bytes_and_stays_near_the_torch_model(folders):
    _, folder, small = folders
    assert_agree(folder, small, tolerance=0.3)
    graph = onnx.load(folder / "model.onnx").graph
    assert sum(node.op_type == "MatMulInteger" for node in graph.node) == 2 * (4 + 2) + 1
    assert [len(tiny.TOKENS), 32] in [
        list(each.dims) for each in graph.initializer if each.data_type == onnx.TensorProto.INT8
    ]


def test_speed_size_and_unknown_tokens_are_those_of_the_served_files(folders, monkeypatch):
    whole, folder, _ = folders
    clock, logits = [0.0], served_file.Served.logits

    def timed(self, inputs):
        """The whole model takes 6 ms an example and the small one 2, except in a round that something disturbs."""
        is_whole = self._session._model_path == str(whole / "model.onnx")
        clock[0] += len(inputs["input_ids"]) * (0.006 if is_whole else 0.002) + (clock[0] == 0)
        return logits(self, inputs)

    monkeypatch.setattr(served_file.Served, "logits", timed)
    monkeypatch.setattr(served_file.time, "thread_time", lambda: clock[0])
    examples = [headprune.Example(("ba", "ж"), ("ADJ", "ADJ"))] * 20
    about = evaluate_served("compact", "xx", folder, whole, examples).about
    sizes = [sum((each / name).stat().st_size for name in ("model.onnx", "tokenizer.json")) for each in (folder, whole)]
    assert (about["costs"].pop("milliseconds"), about["costs"].pop("megabytes")) == pytest.approx((2, sizes[0] / 1e6))
    assert about["costs"] == pytest.approx(
        {"speedup": 3, "size": sizes[0] / sizes[1], "unknown_tokens": 0.2, "flops": 0.2}
    )


def test_saving_loses_no_file_of_the_users_and_no_old_score_outlives_its_weights(folders, tmp_path):
    small = headprune.CompactModel.load(folders[1])
    (tmp_path / "notes.txt").write_text("mine")
    for name in ("labels.json", "config.json", "model.onnx"):
        (tmp_path / name).write_text("{}")
        with pytest.raises(headprune.InputError, match="Name a new folder"):
            small.save(tmp_path)
        assert (tmp_path / name).read_text() == "{}"
    small.note(agreement={"score": 0.5, "ci_low": 0.4, "ci_high": 0.6, "texts": 9})
    small.model.classifier.weight.data += 1
    small.about["source"] = "<b>`x`"
    shutil.copy(folders[1] / "config.json", tmp_path)
    small.save(tmp_path)
    card = (tmp_path / "README.md").read_text()
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert "not measured for these weights" in card
    assert "`` <b>`x` ``" in card


def test_packed_embeddings_take_half_a_byte_a_number_and_are_unpacked_in_order(folders, tmp_path, monkeypatch):
    monkeypatch.setattr(served_file, "_MOST_ROWS_IN_8_BITS", 0)
    served_file.quantise(folders[0] / "model.onnx", tmp_path / "model.onnx", pack_embeddings=True)
    model = onnx.load(tmp_path / "model.onnx")
    assert [len(tiny.TOKENS), 16] in [list(each.dims) for each in model.graph.initializer]
    (embedded,) = (node.output[0] for node in model.graph.node if list(node.input) == ["rows", "scales"])
    model.graph.output.append(onnx.ValueInfoProto(name=embedded))
    ids = np.arange(60)[None]
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    (rows,) = onnxruntime.InferenceSession(model.SerializeToString()).run([embedded], inputs)
    table = tiny.model().get_input_embeddings().weight[:60]
    assert torch.cosine_similarity(torch.tensor(rows[0]), table).min() > 0.99
    assert np.linalg.norm(rows[0] - table.numpy()) < 0.11 * table.norm()
