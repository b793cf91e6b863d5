"""Make a better or much smaller model for one language out of a multilingual transformer.

The names in `__all__` are the public API; submodules are internal.
"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from headprune.api import Gain, Pruner
    from headprune.artifacts.examples import Example
    from headprune.artifacts.masks import Mask
    from headprune.compact.model import CompactModel, Span
    from headprune.errors import InputError
    from headprune.models.declaring import declare_architecture
    from headprune.models.masking import apply_mask, apply_masks
    from headprune.report.maps import PlottableScores as HeadScores

__all__ = [
    "CompactModel",
    "Example",
    "Gain",
    "HeadScores",
    "InputError",
    "Mask",
    "Pruner",
    "Span",
    "apply_mask",
    "apply_masks",
    "declare_architecture",
]

# Imported on first use, so that parsing the Snakefile never imports torch.
_HOMES = {
    "CompactModel": "compact.model:CompactModel",
    "Example": "artifacts.examples:Example",
    "Gain": "api:Gain",
    "HeadScores": "report.maps:PlottableScores",
    "InputError": "errors:InputError",
    "Mask": "artifacts.masks:Mask",
    "Pruner": "api:Pruner",
    "Span": "compact.model:Span",
    "apply_mask": "models.masking:apply_mask",
    "apply_masks": "models.masking:apply_masks",
    "declare_architecture": "models.declaring:declare_architecture",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'headprune' has no attribute '{name}'")
    return resolve_name(f"headprune.{_HOMES[name]}")
