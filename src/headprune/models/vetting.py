"""Refuses checkpoints that would load, but not as the model that was trained."""

from pathlib import Path
from typing import Any

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from headprune.errors import InputError
from headprune.models.anatomy import layers_of, text_config
from headprune.models.families import FAMILIES, family_of
from headprune.models.fetching import ARCHITECTURE_KEY
from headprune.models.finite import check_weights
from headprune.tasks import TASKS, task_of_class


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
    model: PreTrainedModel, folder: Path, task: str, random_parts: set[str], unused: set[str], for_training: bool
) -> None:
    """`random_parts` found no weights in the files, and the files' `unused` weights found no place."""
    if for_training:
        inside = f"{model.base_model_prefix}."
        random_parts = {name for name in random_parts if name.startswith(inside) and "pooler" not in name}
    for wrapped in sorted(name for name in unused for part in random_parts if name.endswith(f".{part}")):
        raise InputError(
            f"The weights in {folder.resolve()} have names such as {wrapped}, so they were saved from inside a wrapper "
            "(torch.compile adds _orig_mod., DistributedDataParallel module.). Save the unwrapped model."
        )
    if random_parts:
        raise InputError(
            f"The model in {folder.resolve()} lacks fitting weights for {', '.join(sorted(random_parts)[:3])}, so it "
            f"is not fine-tuned for {task} with these labels. Check the keys model, task and labels, or add finetune."
        )
    layers = set(layers_of(model))
    paths = [
        f"{name}.".removeprefix(f"{model.base_model_prefix}.") for name, each in model.named_modules() if each in layers
    ]
    for dropped in sorted(name for name in unused if name.endswith(".weight")):
        if dropped.removeprefix(f"{model.base_model_prefix}.").startswith(tuple(paths)):
            raise InputError(
                f"{folder.resolve()} holds {dropped}, for which {type(model).__name__} has no place, so it would not "
                "be the model that was trained. Merge any adapter, or use a checkpoint of the plain architecture."
            )
    if any(weight.is_meta for weight in model.parameters()):
        raise InputError("The model does not fit on the GPUs. Raise compute.gpus, or use bf16 as the precision.")


def vet(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> list[str]:
    """The checks that take a moment, for where a model enters. Returns the warnings."""
    check_weights(model)
    embeddings, special = text_config(model).vocab_size, set(tokenizer.all_special_ids)
    # Some tokenizers list a special token, such as an image's, that their text model never meets.
    if len(tokenizer) > embeddings and set(range(embeddings, len(tokenizer))) - special:
        raise InputError(
            f"The tokenizer has {len(tokenizer)} tokens, but the model has {embeddings} embeddings. Save the tokenizer "
            "that the model was trained with beside it."
        )
    names, ids = model.config.id2label or {}, model.config.label2id or {}
    if any(int(ids.get(name, index)) != index for index, name in names.items()) and len(set(names.values())) == len(
        names
    ):
        return [
            f"The model's id2label ({', '.join(names[index] for index in sorted(names))}) and label2id ({ids}) "
            "disagree. id2label is used. If that is the wrong one, list the outputs in order under the key `labels`."
        ]
    return []
