import copy
import importlib
import json
import sys
from types import SimpleNamespace
from unittest import mock

import pytest
import tiny
import tiny_text
import torch
import transformers
from safetensors.torch import load_file, save_file

from headprune.artifacts.examples import Example
from headprune.artifacts.fingerprints import model_fingerprint
from headprune.config.blocks import Encoding
from headprune.errors import InputError
from headprune.models.checkpoints import load_model, load_tokenizer, output_names
from headprune.models.corpus import Corpus
from headprune.models.fetching import gather_model
from headprune.models.vetting import vet


@pytest.fixture
def folder(tmp_path):
    return tiny.save(tiny.model(), tmp_path / "model")


def gathered(folder, allow_pickle=False, labels=None):
    gather_model(str(folder), None, allow_pickle, labels, folder.parent / "gathered")
    return folder.parent / "gathered"


def edit_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


def test_pickled_weights_need_an_opt_in(folder):
    (folder / "model.safetensors").unlink()
    torch.save(tiny.model().state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(InputError, match="allow_pickle: true"):
        gathered(folder)
    assert torch.equal(
        load_model(gathered(folder, allow_pickle=True), tiny.TAGGING).classifier.weight, tiny.model().classifier.weight
    )


def test_a_models_own_code_never_runs(folder):
    (folder / "custom.py").write_text("raise SystemExit('remote code ran')")
    edit_config(folder, auto_map={"AutoConfig": "custom.Config", "AutoModelForTokenClassification": "custom.Model"})
    assert type(load_model(folder, tiny.TAGGING)).__name__ == "BertForTokenClassification"
    assert not (gathered(folder) / "custom.py").exists()


def test_an_unknown_architecture_is_refused_before_loading(folder):
    edit_config(folder, model_type="mamba")
    with pytest.raises(InputError, match="'mamba'"):
        gathered(folder)


def test_a_model_without_a_task_head_is_refused_unless_it_will_be_trained(tmp_path):
    folder = tiny.save(tiny.model().base_model, tmp_path / "model")
    with pytest.raises(InputError, match="add finetune"):
        load_model(folder, tiny.TAGGING)
    assert output_names(load_model(folder, tiny.TAGGING, ["a", "b"], for_training=True)) == ["a", "b"]


def test_a_text_classifier_is_not_taken_for_a_tagger(tmp_path):
    """BERT's two heads have the same names and shapes, so the weights alone would load."""
    with pytest.raises(InputError, match="task: text_classification"):
        load_model(tiny.save(tiny.model(task=tiny.TEXTS), tmp_path / "model"), tiny.TAGGING)


def test_labels_rename_the_outputs_and_leave_the_users_folder_alone(folder):
    assert output_names(load_model(gathered(folder, labels=["x", "y", "z"]), tiny.TAGGING)) == ["x", "y", "z"]
    assert output_names(load_model(folder, tiny.TAGGING)) == tiny.LABELS
    with pytest.raises(InputError, match="3 outputs"):
        gathered(folder, labels=["x", "y"])


def test_truncated_weights_are_named(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(InputError, match="damaged"):
        load_model(folder, tiny.TAGGING)


def test_a_folder_without_a_tokenizer_is_refused(tmp_path):
    tiny.model().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="no tokenizer"):
        load_tokenizer(tmp_path)


def edit_weights(folder, change):
    path = folder / "model.safetensors"
    save_file(change(load_file(path)), path, {"format": "pt"})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"problem_type": "multi_label_classification"}, "multi_label"),
        ({"problem_type": "regression"}, "regression"),
        ({"position_embedding_type": "relative_key_query"}, "relative_key_query"),
        ({"pruned_heads": {"0": [1]}}, "pruned_heads"),
    ],
)
def test_a_config_that_would_load_as_another_model_is_refused(tmp_path, changes, cause):
    edit_config(tiny.save(tiny.model(task=tiny.TEXTS), tmp_path), **changes)
    with pytest.raises(InputError, match=cause):
        load_model(tmp_path, tiny.TEXTS)


@pytest.mark.parametrize("for_training", [False, True])
def test_weights_from_inside_a_wrapper_are_named(folder, for_training):
    edit_weights(folder, lambda weights: {f"_orig_mod.{name}": each for name, each in weights.items()})
    with pytest.raises(InputError, match=r"torch\.compile"):
        load_model(folder, tiny.TAGGING, for_training=for_training)


def add_weights(folder, *names):
    edit_weights(folder, lambda weights: weights | {name: torch.ones(2, 2) for name in names})


@pytest.mark.parametrize(
    "names",
    [
        ["bert.encoder.layer.1.attention.self.distance.weight"],
        ["bert.embeddings.language_embeddings.weight"],
        ["crf.transitions", "lstm.weight_ih_l0"],
    ],
)
def test_weights_are_never_dropped_in_silence(folder, names):
    add_weights(folder, *names)
    with pytest.raises(InputError, match=", ".join(names)):
        load_model(folder, tiny.TAGGING)


@pytest.mark.parametrize(
    ("names", "for_training"),
    [
        (["bert.pooler.dense.weight", "cls.predictions.bias", "bert.embeddings.position_ids"], False),
        (["crf.transitions"], True),
    ],
)
def test_weights_that_no_answer_depends_on_may_be_dropped(folder, names, for_training):
    add_weights(folder, *names)
    loaded = load_model(folder, tiny.TAGGING, for_training=for_training)
    torch.testing.assert_close(loaded.state_dict(), tiny.model().state_dict())


@pytest.mark.parametrize("pooling", ["bos", "mean"])
def test_euroberts_pooling_is_read_under_its_own_codes_key(tmp_path, pooling):
    model = tiny.model("eurobert", tiny.TEXTS)
    model.classifier_pooling = pooling
    model.config.clf_pooling = pooling
    tiny.save(model, tmp_path)
    with pytest.raises(InputError, match=f"clf_pooling: {pooling}"):
        vet(load_model(tmp_path, tiny.TEXTS), tiny.tokenizer())
    config = json.loads((tmp_path / "config.json").read_text())
    del config["classifier_pooling"]
    (tmp_path / "config.json").write_text(json.dumps(config))
    loaded = load_model(tmp_path, tiny.TEXTS)
    assert vet(loaded, tiny.tokenizer()) == []
    (item,) = tiny.examples(1, tiny.TEXTS)
    torch.testing.assert_close(*(tiny.stock_logits(each, item, tiny.TEXTS) for each in (loaded, model)))


def lose_a_shard(folder):
    (folder / "model.safetensors").unlink()
    tiny.model().save_pretrained(folder, max_shard_size="40KB")
    min(folder.glob("model-*")).unlink()


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: add_weights(folder, "crf.transitions"),
        lambda folder: edit_weights(folder, lambda weights: {f"module.{name}": each for name, each in weights.items()}),
        lambda folder: tiny.model().base_model.save_pretrained(folder),
        lambda folder: (folder / "tokenizer.json").write_text("{"),
        lambda folder: [file.unlink() for file in folder.glob("tokenizer*")],
        lose_a_shard,
    ],
)
def test_an_error_names_the_users_folder_and_not_the_fetched_one(folder, damage):
    damage(folder)
    fetched = gathered(folder)
    with pytest.raises(InputError) as caught:
        vet(load_model(fetched, tiny.TAGGING), load_tokenizer(fetched))
    assert str(folder) in str(caught.value)
    assert str(fetched) not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "task", "advice"),
    [
        ("qwen3", "language_modeling", "task: text_classification"),
        ("bart", "translation", "is a BartForSequenceClassification"),
    ],
)
def test_a_classifier_is_not_taken_for_a_model_that_writes(tmp_path, name, task, advice):
    tiny.save(tiny_text.model(name, auto=transformers.AutoModelForSequenceClassification), tmp_path)
    with pytest.raises(InputError, match=advice):
        load_model(tmp_path, task)


def test_labels_can_mend_stale_names(folder):
    edit_config(folder, id2label={"0": "a", "1": "b"}, label2id={"a": 0, "b": 1})
    assert output_names(load_model(gathered(folder, labels=["x", "y", "z"]), tiny.TAGGING)) == ["x", "y", "z"]


def test_two_orders_of_the_labels_are_refused_and_a_broken_label2id_is_not_used():
    model = tiny.model()
    assert vet(model, tiny.tokenizer()) == []
    model.config.label2id = {"NOUN": 1, "VERB": 2, "ADJ": 3}
    assert "id2label is used" in vet(model, tiny.tokenizer())[0]
    model.config.label2id = {"NOUN": 1, "VERB": 0, "ADJ": 2}
    with pytest.raises(InputError, match=r"disagree.*`labels`"):
        vet(model, tiny.tokenizer())


def test_more_tokens_than_embeddings_are_refused():
    tokenizer = copy.deepcopy(tiny.tokenizer())
    tokenizer.add_tokens(["novel"])
    with pytest.raises(InputError, match="embeddings"):
        vet(tiny.model(), tokenizer)


def test_phoberts_slow_tokenizer_is_fetched_whole_and_tags_the_right_tokens(tmp_path):
    (tmp_path / "vocab.txt").write_text("ba 1\nd@@ 1\ne 1\n")
    (tmp_path / "bpe.codes").write_text("b a</w> 1\n")
    tiny.model().save_pretrained(tmp_path / "model")
    transformers.PhobertTokenizer(str(tmp_path / "vocab.txt"), str(tmp_path / "bpe.codes")).save_pretrained(
        tmp_path / "model"
    )
    tokenizer = load_tokenizer(gathered(tmp_path / "model"))
    example = Example(("de", "ba", "de"), tuple(tiny.LABELS))
    (item,) = Corpus(tiny.model(), tokenizer, [example], Encoding(task=tiny.TAGGING)).items
    assert not tokenizer.is_fast
    assert (item.tokens, item.positions) == (tokenizer("de ba de")["input_ids"], [1, 3, 4])


def test_notes_beside_a_model_are_not_its_files(folder):
    before = model_fingerprint(gathered(folder))
    for name in ("notes.txt", "eval_results.json"):
        (folder / name).write_text("{}")
    assert model_fingerprint(gathered(folder)) == before


@pytest.mark.parametrize(("status", "cure"), [(401, "HF_TOKEN"), (None, "run again")])
def test_a_failed_download_says_what_to_do(tmp_path, monkeypatch, status, cure):
    error = RuntimeError("the connection broke")
    error.response = SimpleNamespace(status_code=status)
    monkeypatch.setattr("huggingface_hub.snapshot_download", mock.Mock(side_effect=error))
    with pytest.raises(InputError, match=cure):
        gather_model("someone/model", None, False, None, tmp_path / "gathered")


def test_loading_leaves_the_callers_logging_alone(folder):
    transformers.logging.set_verbosity_info()
    try:
        importlib.reload(sys.modules[load_model.__module__]).load_model(folder, tiny.TAGGING)
        assert transformers.logging.get_verbosity() == transformers.logging.INFO
        assert transformers.logging.is_progress_bar_enabled()
    finally:
        transformers.logging.set_verbosity_warning()
