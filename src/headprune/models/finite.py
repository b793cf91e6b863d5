"""A NaN compares as false and loses every argmax, so unchecked it would pass for a poor score."""

import torch
from torch import Tensor, nn

from headprune.errors import InputError

_CURE = "The weights are too large or damaged: check the checkpoint, and the precision if it is not fp32."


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


def check_differentiable(model: nn.Module) -> None:
    """torch's quantised layers pass no gradient on, and say so only in a warning."""
    for name, module in model.named_modules():
        if type(module).__module__.startswith("torch.ao.nn.quantized"):
            raise InputError(
                f"{name} is quantised and has no gradient. Score with estimator='flip', which needs none, or use the "
                "model from before it was quantised."
            )
