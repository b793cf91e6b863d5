"""Find the attention heads that hurt a multilingual transformer in a language, and switch them off.

The names in `__all__` are the public API; submodules are internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headprune.api import Gain, Pruner
    from headprune.artifacts.examples import Example
    from headprune.artifacts.masks import Mask
    from headprune.artifacts.scores import HeadScores
    from headprune.errors import InputError
    from headprune.models.declaring import declare_architecture
    from headprune.models.masking import apply_mask, apply_masks

__all__ = [
    "Example",
    "Gain",
    "HeadScores",
    "InputError",
    "Mask",
    "Pruner",
    "apply_mask",
    "apply_masks",
    "declare_architecture",
]

# Imported on first use, so that parsing the Snakefile never imports torch.
_HOMES = {
    "Example": "artifacts.examples",
    "Gain": "api",
    "HeadScores": "artifacts.scores",
    "InputError": "errors",
    "Mask": "artifacts.masks",
    "Pruner": "api",
    "apply_mask": "models.masking",
    "apply_masks": "models.masking",
    "declare_architecture": "models.declaring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'headprune' has no attribute '{name}'")
    return getattr(import_module(f"headprune.{_HOMES[name]}"), name)
