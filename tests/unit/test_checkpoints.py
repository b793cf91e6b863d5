import json

import pytest
import tiny
import torch

from headprune.errors import InputError
from headprune.models.checkpoints import load_model, load_tokenizer, output_names
from headprune.models.fetching import gather_model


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
