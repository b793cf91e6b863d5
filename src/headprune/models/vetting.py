"""Refuses checkpoints that would not run as they were trained, and numbers that are not finite."""

import re
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from headprune.errors import InputError
from headprune.models.anatomy import layers_of, text_config
from headprune.models.families import FAMILIES, family_of
from headprune.models.fetching import ARCHITECTURE_KEY
from headprune.tasks import TASKS, task_of_class

# What older releases stored and now compute, and parts that a stock task head never reads.
_IDLE = re.compile(
    r"(^|\.)(pooler|v_head|loss_\w+|criterion)\."
    r"|(position_ids|token_type_ids|inv_freq|masked_bias|(attn|attention)\.bias|embed_positions\.\w+|class_weights)$"
)
_PRETRAINING_HEAD = re.compile(
    r"(cls|lm_head|embed_out|decoder|(lm|mask|discriminator|generator)_predictions|generator_lm_head"
    r"|vocab_(transform|layer_norm|projector))\."
)
_CURE = "The weights are too large or damaged: check the checkpoint, and the precision if it is not fp32."


def check_config(config: Any, task: str, for_training: bool = False) -> None:
    """Whether the model is one for this task, and one that Transformers still builds as it was saved."""
    name, saved_as = config.model_type, (config.architectures or [""])[0]
    saved_for = task_of_class(saved_as)
    if name in FAMILIES or not hasattr(config, ARCHITECTURE_KEY):
        kind = family_of(name).kind
        able = [each.name for each in TASKS.values() if each.suits(kind)]
        if saved_for and not saved_for.generates and saved_for.name not in able:
            raise InputError(
                f"The model is a {saved_as}, and headprune cannot run {saved_for.name} on {kind}s such as {name}. "
                "Use an encoder."
            )
        if task not in able:
            advised = [saved_for.name] if saved_for and saved_for.name in able else able
            raise InputError(
                f"{name} models are {kind}s, which do not fit task {task}. Set task: {' or '.join(advised)}."
            )
    if saved_for and not saved_for.generates and saved_for.name != task and not for_training:
        raise InputError(f"The model was saved as {saved_as}. Set task: {saved_for.name}, or add finetune.")
    check_one_label(config, task)
    if getattr(config, "pruned_heads", None):
        raise InputError(
            "The model's config lists pruned_heads, which Transformers 5 no longer loads. Use the checkpoint from "
            "before those heads were removed."
        )
    if str(positions := getattr(config, "position_embedding_type", "")).startswith("relative_key"):
        raise InputError(
            f"The model has position_embedding_type: {positions}, whose weights Transformers 5 drops, so it would not "
            "be the model that was trained. Use another checkpoint."
        )


def check_one_label(config: Any, task: str) -> None:
    """Accuracy takes the largest output for the answer, which is wrong for any other kind of head."""
    problem = getattr(config, "problem_type", None) or ("regression" if config.num_labels == 1 else None)
    if not TASKS[task].generates and problem not in (None, "single_label_classification"):
        raise InputError(
            f"The model's problem_type is {problem}, but headprune scores one label out of several. Use a single-label "
            "classifier, or add finetune to train one."
        )


def check_loaded(
    model: PreTrainedModel, origin: str, task: str, random_parts: set[str], unused: set[str], for_training: bool
) -> None:
    """`random_parts` found no weights in the files, and the files' `unused` weights found no place."""
    if for_training:
        inside = f"{model.base_model_prefix}."
        random_parts = {name for name in random_parts if name.startswith(inside) and "pooler" not in name}
    for wrapped in sorted(name for name in unused for part in random_parts if name.endswith(f".{part}")):
        raise InputError(
            f"The weights in {origin} have names such as {wrapped}, so they were saved from inside a wrapper "
            "(torch.compile adds _orig_mod., DistributedDataParallel module.). Save the unwrapped model."
        )
    if random_parts:
        raise InputError(
            f"The model in {origin} lacks fitting weights for {', '.join(sorted(random_parts)[:3])}, so it "
            f"is not fine-tuned for {task} with these labels. Check the keys model, task and labels, or add finetune."
        )
    if any(weight.is_meta for weight in model.parameters()):
        raise InputError("The model does not fit on the GPUs. Raise compute.gpus, or use bf16 as the precision.")


def check_unused(model: PreTrainedModel, origin: str, unused: set[str], is_retrained: bool) -> None:
    """Refuses weights that found no place. A model that is trained anew may drop whatever lay on top of its layers."""
    dropped = sorted(name for name in unused if not _IDLE.search(name))
    if not model.can_generate():
        dropped = [name for name in dropped if not _PRETRAINING_HEAD.match(name)]
    if is_retrained:
        prefix = f"{model.base_model_prefix}."
        layers = set(layers_of(model))
        paths = tuple(f"{name}.".removeprefix(prefix) for name, each in model.named_modules() if each in layers)
        dropped = [name for name in dropped if name.removeprefix(prefix).startswith(paths)]
    if dropped:
        # One name for each part, so that a CRF is not hidden behind an LSTM's many weights.
        parts = {name.partition(".")[0]: name for name in dropped}
        raise InputError(
            f"{origin} holds {', '.join(parts.values())}, for which {type(model).__name__} has no place, so it would "
            "not be the model that was trained. Merge any adapter, use a checkpoint of the plain architecture, or "
            "delete those weights if no answer depends on them."
        )


def vet(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """The checks that take a moment, for where a model enters. Returns the warnings."""
    check_weights(model)
    _check_pooling(model)
    embeddings, special = text_config(model).vocab_size, set(tokenizer.all_special_ids)
    # Some tokenizers list a special token, such as an image's, that their text model never meets.
    if len(tokenizer) > embeddings and set(range(embeddings, len(tokenizer))) - special:
        raise InputError(
            f"The tokenizer has {len(tokenizer)} tokens, but the model has {embeddings} embeddings. Save the tokenizer "
            "that the model was trained with beside it."
        )
    return _check_label_tables(model.config.id2label or {}, model.config.label2id or {})


def _check_pooling(model: PreTrainedModel) -> None:
    """`late` is what Transformers gives a EuroBERT whose own code wrote the key under another name."""
    trained = getattr(model.config, "clf_pooling", "late")
    if getattr(model, "classifier_pooling", None) == "late" and trained != "late":
        raise InputError(
            f"The model's config has clf_pooling: {trained}, but Transformers reads classifier_pooling, which is late. "
            "Set both in its config.json to the pooling that it was trained with."
        )


def _check_label_tables(names: dict[int, str], ids: dict[str, int]) -> list[str]:
    """Refuses two whole orders of the same names: either may be the trained one. A lesser fault gives a warning."""
    if len(set(names.values())) < len(names) or all(int(ids.get(name, at)) == at for at, name in names.items()):
        return []
    fault = f"The model's id2label ({', '.join(names[at] for at in sorted(names))}) and label2id ({ids}) disagree."
    if {int(ids.get(name, -1)) for name in names.values()} == set(names):
        raise InputError(f"{fault} Mend the wrong one in its config, or list the outputs in order under `labels`.")
    return [f"{fault} id2label is used, because label2id does not name each output once."]


def check_finite(numbers: Tensor, what: str, cure: str = _CURE) -> None:
    """Makes the host wait for the device, so call it once per batch."""
    if not numbers.isfinite().all():
        raise InputError(f"The {what} are not finite (NaN or infinite). {cure}")


def check_weights(model: nn.Module) -> None:
    """Reads every weight, so it is for where a model enters, and not for each job."""
    for name, weight in model.named_parameters():
        if weight.is_floating_point() and weight.numel():
            cure = "Its training diverged or its file is damaged: use another checkpoint."
            check_finite(torch.stack(weight.detach().aminmax()), f"model's weights in {name}", cure)


def quantised_layers(model: nn.Module) -> list[str]:
    """The names of the layers that torch has quantised."""
    return [name for name, part in model.named_modules() if type(part).__module__.startswith("torch.ao.nn.quantized")]


def check_differentiable(model: nn.Module) -> None:
    """torch's quantised layers pass no gradient on, and say so only in a warning."""
    if names := quantised_layers(model):
        raise InputError(
            f"{names[0]} is quantised and has no gradient. Score with estimator='flip', which needs none, or use the "
            "model from before it was quantised."
        )
