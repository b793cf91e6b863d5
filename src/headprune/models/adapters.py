"""Models that carry PEFT adapters. Nothing here imports peft, which is slow to load."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from torch import nn
from transformers import PreTrainedModel

from headprune.errors import InputError


class Merge(NamedTuple):
    """An adapter's name, and the weights' fingerprints before and after it was merged in."""

    adapter: str
    before: tuple[str, ...]
    after: tuple[str, ...]


MERGES: WeakKeyDictionary[nn.Module, Merge] = WeakKeyDictionary()


def unwrapped(model: Any) -> PreTrainedModel:
    """The Transformers model inside a `PeftModel`. Its layers hold the adapters, so it computes the same."""
    if not hasattr(model, "get_base_model"):
        return model
    config = model.active_peft_config
    if config.is_prompt_learning:
        raise InputError(
            f"{config.peft_type.value} adds virtual tokens, which headprune cannot score. "
            "Use an adapter that changes weights, such as LoRA."
        )
    if getattr(config, "alora_invocation_tokens", None) or config.peft_type == "XLORA":
        raise InputError(
            "An aLoRA (alora_invocation_tokens) or X-LoRA acts differently on each token, which headprune cannot "
            "score. Use an adapter that changes weights, such as plain LoRA."
        )
    return model.get_base_model()


def active_adapters(model: nn.Module) -> str | None:
    names = {name for module in model.modules() if _is_adapted(module) for name in _in_use(module)}
    return ", ".join(sorted(names)) or None


def weights_in_use(layer: nn.Module) -> list[nn.Parameter]:
    """In an order that owes nothing to an adapter's name, and without the adapters that are idle or merged."""
    named = {name.replace(".base_layer.", "."): weight for name, weight in layer.named_parameters()}
    for path, module in layer.named_modules():
        for part in module.adapter_layer_names if _is_adapted(module) else ():
            prefix = f"{path}.{part}."
            for name in [name for name in named if name.startswith(prefix)]:
                if name.removeprefix(prefix).partition(".")[0] not in _in_use(module):
                    del named[name]
    return [named[name] for name in sorted(named)]


def _is_adapted(module: Any) -> bool:
    return hasattr(module, "adapter_layer_names") and hasattr(module, "base_layer")


def _in_use(module: Any) -> list[str]:
    return [] if module.disable_adapters or module.merged else module.active_adapters
