import json

import numpy as np
import pytest
import tiny
import torch
import transformers

import headprune
from headprune.models.anatomy import identity_of

GATES = tiny.gates_with((1, 2))


def inputs():
    return tiny.tokenizer()(["ba de ki", "lo mu na"], return_tensors="pt")


@pytest.fixture
def path(tmp_path):
    headprune.Mask(GATES, identity_of(tiny.model())).save(tmp_path / "zh.json")
    return tmp_path / "zh.json"


def test_a_mask_works_as_a_path_a_mask_a_list_and_a_tensor(path):
    model = tiny.model()
    expected = tiny.with_scaled_columns(model, GATES)(**inputs()).logits
    for mask in (path, str(path), headprune.Mask.load(path), GATES.tolist(), torch.tensor(GATES)):
        with headprune.apply_mask(model, mask):
            torch.testing.assert_close(model(**inputs()).logits, expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_mask_fits_its_checkpoint_in_any_precision_and_without_its_task_head(path, tmp_path, dtype):
    model = transformers.AutoModel.from_pretrained(tiny.save(tiny.model(), tmp_path / "model"), dtype=dtype)
    stock = model(**inputs()).last_hidden_state
    with headprune.apply_mask(model, path):
        assert not torch.equal(model(**inputs()).last_hidden_state, stock)


def test_a_mask_for_another_model_is_refused(path):
    retuned = tiny.model()
    retuned.bert.encoder.layer[1].attention.self.query.weight.add_(0.002)
    for model, message in ((retuned, "other weights"), (tiny.model("roberta"), "is for a bert model")):
        with pytest.raises(headprune.InputError, match=f"zh.json.*{message}"), headprune.apply_mask(model, path):
            pass


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 4}, "Upgrade headprune"),
        ({"format_version": None}, "no format_version"),
        ({"model": {}}, "not a whole mask"),
        ({"gates": GATES.T.tolist()}, r"shape \(4, 3\)"),
        ({"gates": (GATES * np.nan).tolist()}, "not finite"),
        ({"gates": [[1], [1, 0]]}, "not a table"),
    ],
)
def test_a_damaged_mask_file_is_refused(path, change, message):
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(headprune.InputError, match=message):
        headprune.Mask.load(path)


def test_the_model_is_restored_after_an_error():
    model = tiny.model()
    stock = model(**inputs()).logits
    with (
        pytest.raises(headprune.InputError, match="3 masks for a batch of 2"),
        headprune.apply_masks(model, [GATES] * 3),
    ):
        model(**inputs())
    assert torch.equal(model(**inputs()).logits, stock)


def test_gradients_reach_a_tensor_of_gates():
    model, gates = tiny.model().double(), torch.ones(tiny.LAYERS, tiny.HEADS, dtype=torch.double, requires_grad=True)

    def logit(mask):
        with headprune.apply_mask(model, mask):
            return model(**inputs()).logits[0, 1, 0]

    assert torch.autograd.gradcheck(logit, gates)
