"""Models that are more than their `.weight`: adapters, hooks and quantised layers."""

import copy

import numpy as np
import peft
import pytest
import tiny
import tiny_text
import torch
import transformers
from safetensors.torch import load_file, save_file

import headprune
from headprune.engines.hooked import HookedEngine
from headprune.errors import InputError
from headprune.models.anatomy import identity_of
from headprune.models.checkpoints import load_model, output_names
from headprune.models.fetching import gather_model

ITEMS = tiny.examples(30)


def lora(seed=0, **options):
    torch.manual_seed(seed)
    return peft.LoraConfig(r=4, target_modules=["value", "attention.output.dense"], init_lora_weights=False, **options)


def adapted(seed=0, base=None):
    base = base or tiny.model()
    model = peft.get_peft_model(base, lora(seed, task_type="TOKEN_CLS")).eval().requires_grad_(False)
    model.classifier.modules_to_save["default"].weight.add_(torch.randn(3, 32) / 10)
    return model


def injected():
    model = tiny.model()
    model.add_adapter(lora())
    return model.eval().requires_grad_(False)


def hooked():
    model = tiny.model()
    # It leaves short examples alone, so a comparison on a few would not find it.
    model.bert.encoder.layer[1].register_forward_hook(
        lambda _, __, states: states * (torch.arange(states.shape[1]) < 8)[:, None]
    )
    return model


def reconfigured():
    model = tiny.model()
    model.bert.encoder.layer[0].attention.self.scaling = 3.0
    return model


@pytest.mark.parametrize("build", [adapted, injected, hooked, reconfigured])
def test_the_score_is_that_of_the_users_own_forward_pass(build, caplog):
    model = build()
    items = [
        headprune.Example(item.texts, tuple(tiny.LABELS[label] for label in tiny.stock_logits(model, item).argmax(-1)))
        for item in ITEMS
    ]
    assert tiny.stock_accuracy(tiny.model(), items) < 0.97
    assert headprune.Pruner(model, tiny.tokenizer()).evaluate(tiny.gates_with(), items).baseline == 1
    assert "its own forward pass" in caplog.text


@pytest.mark.filterwarnings("ignore")
def test_a_quantised_model_runs_as_it_is_and_refuses_gradients():
    model = torch.ao.quantization.quantize_dynamic(tiny.model(), {torch.nn.Linear})
    game = tiny.game(model, ITEMS[:1])
    assert isinstance(game.engine, HookedEngine)
    assert game.score(tiny.gates_with()[None], "accuracy")[0] == tiny.stock_accuracy(model, ITEMS[:1])
    pruner = headprune.Pruner(model, tiny.tokenizer())
    with pytest.raises(InputError, match="estimator='flip'"):
        pruner.score(ITEMS)
    full, half = (pruner.score(ITEMS, estimator="flip", samples=8, precision=each) for each in ("fp32", "bf16"))
    assert half.table["value"].tolist() == full.table["value"].tolist()


def test_an_unmerged_adapter_is_not_compacted():
    with pytest.raises(InputError, match="merge_and_unload"):
        headprune.Pruner(adapted(), tiny.tokenizer()).fit(ITEMS, "compact")


def test_a_peft_model_scores_and_serves_as_its_merged_copy_does():
    model, gates = adapted(), tiny.gates_with((0, 1), (2, 2))
    merged, inputs = copy.deepcopy(model).merge_and_unload(), tiny.tokenizer()(["ba de ki"], return_tensors="pt")
    with headprune.apply_mask(model, gates) as served:
        torch.testing.assert_close(served(**inputs).logits, tiny.with_scaled_columns(merged, gates)(**inputs).logits)
    own, plain = (headprune.Pruner(each, tiny.tokenizer()) for each in (model, merged))
    np.testing.assert_allclose(
        *(each.score(ITEMS, "gradient", precision="fp32").values for each in (own, plain)), atol=1e-4
    )
    scores = [each.evaluate(each.fit(ITEMS, "output_bias", precision="fp32"), ITEMS).score for each in (own, plain)]
    assert scores[0] == scores[1]


@pytest.mark.parametrize("is_beside_its_base", [False, True])
def test_an_adapters_folder_loads_as_the_adapted_model_and_its_masks_know_it(tmp_path, is_beside_its_base):
    base = tiny.save(tiny.model().base_model, tmp_path / "base")
    model, folder = adapted(), base if is_beside_its_base else tmp_path / "adapter"
    model.peft_config["default"].base_model_name_or_path = str(base)
    model.save_pretrained(folder)
    gather_model(str(folder), None, False, ["x", "y", "z"], tmp_path / "fetched")
    loaded = load_model(tmp_path / "fetched", tiny.TAGGING)
    assert output_names(loaded) == ["x", "y", "z"]
    torch.testing.assert_close(
        tiny.stock_logits(loaded, ITEMS[0]), tiny.stock_logits(model, ITEMS[0]), atol=1e-4, rtol=0
    )
    headprune.Mask(tiny.gates_with((1, 1)), identity_of(loaded)).save(tmp_path / "mask.json")
    for fitting in (model, loaded, copy.deepcopy(model).merge_and_unload()):
        with headprune.apply_mask(fitting, tmp_path / "mask.json"):
            pass
    with model.disable_adapter():
        for other in (tiny.model(), adapted(seed=1), model):
            with (
                pytest.raises(InputError, match=f"adapter '{folder}'"),
                headprune.apply_mask(other, tmp_path / "mask.json"),
            ):
                pass
    with pytest.raises(InputError, match="task: token_classification"):
        load_model(tmp_path / "fetched", tiny.TEXTS)


def test_an_adapter_on_the_hub_brings_its_base_model(tmp_path, monkeypatch):
    model = adapted()
    model.peft_config["default"].base_model_name_or_path = "someone/base"
    model.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    tiny.save(tiny.model().base_model, tmp_path / "base")
    monkeypatch.setattr("huggingface_hub.snapshot_download", lambda name, **_: tmp_path / name.partition("/")[2])
    gather_model("someone/adapter", None, False, None, tmp_path / "fetched")
    found = tiny.stock_logits(load_model(tmp_path / "fetched", tiny.TAGGING), ITEMS[0])
    torch.testing.assert_close(found, tiny.stock_logits(model, ITEMS[0]), atol=1e-4, rtol=0)


@pytest.mark.filterwarnings("ignore")
def test_an_adapter_whose_weights_find_no_place_is_refused(tmp_path):
    bare = peft.get_peft_model(tiny.model().base_model, lora())
    bare.peft_config["default"].base_model_name_or_path = str(tiny.save(tiny.model(), tmp_path / "base"))
    bare.save_pretrained(tmp_path / "adapter")
    gather_model(str(tmp_path / "adapter"), None, False, None, tmp_path / "fetched")
    with pytest.raises(InputError, match="another class of model"):
        load_model(tmp_path / "fetched", tiny.TAGGING)


def test_virtual_tokens_are_refused():
    model = peft.get_peft_model(
        tiny_text.model("llama"), peft.PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    )
    with pytest.raises(InputError, match="virtual tokens"):
        headprune.Pruner(model, tiny.tokenizer())


def saved(folder, base, added=0, **options):
    """A LoRA on `base`, whose own folder is written first. Whole modules differ from the base's, as if trained."""
    base.name_or_path = str(tiny.save(base, folder / "base"))
    base.config._name_or_path = base.name_or_path
    if added:
        base.resize_token_embeddings(len(tiny.TOKENS) + added, mean_resizing=False)
    model = peft.get_peft_model(base, peft.LoraConfig(r=4, **options)).eval()
    for weight in model.parameters():
        if weight.requires_grad:
            weight.data += torch.randn_like(weight) / 10
    model.save_pretrained(folder / "adapter")
    return model


def fetched(folder, task="language_modeling"):
    gather_model(str(folder / "adapter"), None, False, None, folder / "fetched")
    return load_model(folder / "fetched", task)


def assert_same_logits(found, due, added=0):
    tokens = torch.tensor([[0, 7, len(tiny.TOKENS) + added - 1, 9, 2]])
    torch.testing.assert_close(found(tokens).logits, due(tokens).logits, atol=1e-4, rtol=0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "added", "options"),
    [
        ("llama", 0, {"target_modules": ["embed_tokens", "q_proj"]}),
        ("llama", 0, {"target_modules": ["lm_head"]}),
        ("llama", 0, {"target_modules": ["embed_tokens"], "ensure_weight_tying": True}),
        ("llama", 0, {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens"]}),
        ("gemma3", 0, {"target_modules": ["embed_tokens"]}),
        ("llama", 2, {"target_modules": ["q_proj"]}),
        ("llama", 2, {"target_modules": ["embed_tokens"]}),
        ("llama", 2, {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens", "lm_head"]}),
        ("llama", 2, {"target_modules": ["q_proj"], "trainable_token_indices": [len(tiny.TOKENS) + 1]}),
    ],
)
def test_an_adapter_on_tied_or_added_embeddings_loads_and_exports_as_the_peft_model(tmp_path, name, added, options):
    model = saved(tmp_path, tiny_text.model(name, tie_word_embeddings=True), added, **options)
    loaded = fetched(tmp_path)
    assert_same_logits(loaded, model, added)
    exported = transformers.AutoModelForCausalLM.from_pretrained(tiny.save(loaded, tmp_path / "export"))
    assert_same_logits(exported, model, added)


@pytest.mark.filterwarnings("ignore")
def test_a_taggers_adapter_with_added_tokens_loads_as_the_peft_model(tmp_path):
    model = saved(tmp_path, tiny.model(), 2, target_modules=["value"], task_type="TOKEN_CLS")
    assert_same_logits(fetched(tmp_path, tiny.TAGGING), model, 2)


def edit_adapter(folder, change):
    path = folder / "adapter" / "adapter_model.safetensors"
    save_file(change(load_file(path)), path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda weights: {key: each for key, each in weights.items() if "lm_head" not in key}, "save_embedding_layers"),
        (lambda weights: weights | {"base_model.model.crf.transitions": torch.ones(2)}, "crf.transitions"),
    ],
)
def test_an_adapter_with_too_few_or_too_many_weights_is_refused(tmp_path, change, message):
    saved(tmp_path, tiny_text.model("llama", tie_word_embeddings=False), 2, target_modules=["q_proj"])
    edit_adapter(tmp_path, change)
    with pytest.raises(InputError, match=message):
        fetched(tmp_path)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{"target_modules": ["lm_head"]}, {"target_modules": ["embed_tokens"]}])
def test_an_adapter_on_a_translators_tied_embeddings_is_refused(tmp_path, options):
    saved(tmp_path, tiny_text.model("t5"), **options)
    with pytest.raises(InputError, match="tied"):
        fetched(tmp_path, "translation")


@pytest.mark.filterwarnings("ignore")
def test_a_gemma_3_adapter_with_the_older_names_loads_as_the_peft_model(tmp_path):
    model = saved(tmp_path, tiny_text.model("gemma3"), target_modules=["q_proj"], modules_to_save=["lm_head"])

    def older(key):
        key = key.replace("model.model.language_model", "model.language_model.model")
        key = key.replace("model.model.vision_tower", "model.vision_tower.vision_model")
        return key.replace("lm_head", "language_model.lm_head")

    edit_adapter(tmp_path, lambda weights: {older(key): each for key, each in weights.items()})
    assert_same_logits(fetched(tmp_path), model)


def test_an_alora_is_refused(tmp_path):
    options = {"target_modules": ["q_proj"], "task_type": "CAUSAL_LM", "alora_invocation_tokens": [7]}
    model = saved(tmp_path, tiny_text.model("llama"), **options)
    with pytest.raises(InputError, match="aLoRA"):
        fetched(tmp_path)
    with pytest.raises(InputError, match="aLoRA"):
        headprune.Pruner(model, tiny.tokenizer())
