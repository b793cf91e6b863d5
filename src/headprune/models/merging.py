"""Merges a fetched PEFT adapter into its base model, so that every engine and export sees plain weights."""

import copy
import re
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel

from headprune.errors import InputError
from headprune.models.adapters import MERGES, Merge, unwrapped
from headprune.models.anatomy import identity_of, text_config

_TASK_TYPES = {"TOKEN_CLS": "token_classification", "SEQ_CLS": "text_classification"}
# peft saves some weights a second time, under names that it never loads.
_DUPLICATE = re.compile(r"\.(modules_to_save|original_module|token_adapter)\.")
# peft renames an older adapter's LoRA weights, but not the modules that it holds whole.
_OLDER_NAMES = {
    "gemma3": {
        r"^language_model\.lm_head": "lm_head",
        r"^language_model\.model": "model.language_model",
        r"^multi_modal_projector": "model.multi_modal_projector",
    }
}


def merged(model: PreTrainedModel, folder: Path, task: str, name: str) -> tuple[PreTrainedModel, set[str]]:
    """The merged model, and the names of the weights that the adapter replaced whole, such as a task head's."""
    import peft

    config = peft.PeftConfig.from_pretrained(str(folder))
    if (made_for := _TASK_TYPES.get(config.task_type, task)) != task:
        raise InputError(f"The adapter {name} was trained for {config.task_type}. Set task: {made_for}.")
    renames = _OLDER_NAMES.get(model.config.model_type)
    stored = peft.load_peft_weights(str(folder), device="cpu", key_mapping=renames)
    shapes = {_plain_name(key): weight.shape for key, weight in stored.items()}
    is_resized = _resize(model, shapes)
    options: dict[str, Any] = {"torch_device": "cpu", "key_mapping": renames, "strict_adapter_check": "ignore"}
    # peft warns of tied weights, which are dealt with here.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*tie_word_embeddings")
        try:
            adapted = peft.PeftModel.from_pretrained(model, str(folder), **options)
            # Only this call tells which weights found no place, and which layers got none.
            report = adapted.load_adapter(str(folder), "default", **options)
        except (RuntimeError, ValueError, KeyError) as error:
            raise InputError(
                f"The adapter {name} does not fit its base model ({' '.join(str(error).split())[:300]}). Check `task`, "
                "`labels`, and base_model_name_or_path in its adapter_config.json."
            ) from error
        if strays := [key for key in report.unexpected_keys if not _DUPLICATE.search(key)] + report.missing_keys:
            raise InputError(
                f"The adapter {name} and {type(model).__name__} differ in {_plain_name(min(strays))}, so it was "
                "trained on another class of model. Check `task`, or merge it with merge_and_unload() and save the "
                "whole model."
            )
        before = identity_of(unwrapped(adapted)).weights
        _untie(model, name)
        try:
            model = adapted.merge_and_unload()
        except (AttributeError, RuntimeError, ValueError) as error:
            raise InputError(
                f"The adapter {name} cannot be merged into its base model ({error}). Use a kind that can, such as LoRA."
            ) from error
    if is_resized and any(weight.isnan().any() for weight in _vocabulary_weights(model)):
        raise InputError(
            f"The adapter {name} was trained with added tokens, but lacks some of their weights. Save it with "
            "save_embedding_layers=True."
        )
    MERGES[model] = Merge(name, before, identity_of(model).weights)
    return model, set(shapes)


def _plain_name(key: str) -> str:
    """From a weight's name in an adapter's file to its name in the model."""
    return key.removeprefix("base_model.model.").replace(".token_adapter.", ".").replace(".base_layer.", ".")


def _vocabulary_weights(model: PreTrainedModel) -> list[torch.Tensor]:
    return [layer.weight for layer in (model.get_input_embeddings(), model.get_output_embeddings()) if layer]


@torch.no_grad()
def _resize(model: PreTrainedModel, shapes: dict[str, torch.Size]) -> bool:
    """Whether the adapter holds embeddings of another size, which the model then takes. New rows start as NaN."""
    own = model.get_input_embeddings().weight
    names = [name for name, weight in model.named_parameters(remove_duplicate=False) if weight is own]
    before = len(own)
    after = next((shapes[name][0] for name in names if name in shapes), before)
    if after != before:
        model.resize_token_embeddings(after, mean_resizing=False)
        for weight in _vocabulary_weights(model):
            weight[before:] = torch.nan
    return after != before


def _untie(model: PreTrainedModel, name: str) -> None:
    """Merged into a weight that several layers share, an adapter of one of them would change them all."""
    uses = Counter(id(weight) for _, weight in model.named_parameters(remove_duplicate=False))
    for path, module in model.named_modules():
        layer: Any = getattr(module, "base_layer", None)
        if uses[id(getattr(layer, "weight", None))] < 2:
            continue
        # T5 scales its logits by whether they are tied, and an encoder-decoder's export would tie them again.
        if model.config.is_encoder_decoder:
            raise InputError(
                f"The adapter {name} changes {path}, whose weights are tied to other layers, so it cannot be merged. "
                "Score the PeftModel with headprune.Pruner, or train the adapter without that layer."
            )
        layer.weight = copy.deepcopy(layer.weight)
        for config in (model.config, text_config(model)):
            config.tie_word_embeddings = False
