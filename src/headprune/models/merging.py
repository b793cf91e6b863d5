"""Merges a fetched PEFT adapter into its base model, so that every engine and export sees plain weights."""

from pathlib import Path

from transformers import PreTrainedModel

from headprune.errors import InputError
from headprune.models.adapters import MERGES, Merge, unwrapped
from headprune.models.anatomy import identity_of

_TASK_TYPES = {"TOKEN_CLS": "token_classification", "SEQ_CLS": "text_classification"}


def merged(model: PreTrainedModel, folder: Path, task: str, name: str) -> tuple[PreTrainedModel, set[str]]:
    """The merged model, and the names of the weights that the adapter replaced whole, such as a task head's."""
    import peft

    config = peft.PeftConfig.from_pretrained(str(folder))
    if (made_for := _TASK_TYPES.get(config.task_type, task)) != task:
        raise InputError(f"The adapter {name} was trained for {config.task_type}. Set task: {made_for}.")
    try:
        adapted = peft.PeftModel.from_pretrained(model, str(folder), torch_device="cpu")
    except (RuntimeError, ValueError, KeyError) as error:
        raise InputError(
            f"The adapter {name} does not fit its base model ({' '.join(str(error).split())[:300]}). Check `task`, "
            "`labels`, and base_model_name_or_path in its adapter_config.json."
        ) from error
    before = identity_of(unwrapped(adapted)).weights
    stored = set(peft.load_peft_weights(str(folder), device="cpu"))
    # peft only warns of weights that find no place, and leaves the layers that get none as they were.
    if strays := set(peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)) - stored:
        raise InputError(
            f"The adapter {name} has no weights for {min(strays)}, so it was trained on another class of model than "
            f"{type(model).__name__}. Check `task`, or merge it with merge_and_unload() and save the whole model."
        )
    model = adapted.merge_and_unload()
    MERGES[model] = Merge(name, before, identity_of(model).weights)
    return model, {key.removeprefix("base_model.model.") for key in stored}
