"""Refits an output layer, or only its bias, by logistic regression with a ridge towards the original."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# From strong to weak, against a loss that is summed over positions, and features of unit length.
_PENALTIES = [10 ** (power / 2) for power in range(6, -9, -1)]
_MOST_ITERATIONS = 40
# Roughly the loss's curvature per position. It only scales the search, and changes no answer.
_CURVATURE = 0.02


class Refit(NamedTuple):
    weight: Tensor
    """[labels, features], to add to the layer's own."""
    bias: Tensor
    penalty: float
    held_out: Tensor
    """[positions, labels]: each position's logits, from the fit without its fold."""


def refit(features: Tensor, logits: Tensor, gold: Tensor, folds: np.ndarray) -> Refit:
    """`features` is [positions, features], with no columns for the bias alone. `folds` has a number for each position,
    which is negative for one that is never held out.

    The penalty is the last one that lowers the cross-validated loss, going from strong to weak.
    """
    mean = features.mean(0)
    length = float((features - mean).norm(dim=1).square().mean().sqrt()) or 1.0
    design = torch.cat([(features - mean) / length, torch.ones(len(features), 1)], dim=1)
    # A ridge is the same in any rotation, and on the principal axes the search converges in a few steps.
    spread, axes = torch.linalg.eigh((design.T @ design).double())
    design, curvature = design @ axes.float(), _CURVATURE * spread.clamp(min=0).float()
    tests = [torch.from_numpy(folds == fold) for fold in np.unique(folds[folds >= 0])]
    is_real = torch.from_numpy(folds >= 0)
    parts = [(design[~test], logits[~test], gold[~test]) for test in tests]
    changes = [torch.zeros(design.shape[1], logits.shape[1]) for _ in tests]
    lowest, chosen, start, held_out = np.inf, _PENALTIES[0], changes[0], logits
    for penalty in _PENALTIES:
        changes = [_solve(*part, penalty, curvature, change) for part, change in zip(parts, changes, strict=True)]
        predicted = logits.clone()
        for test, change in zip(tests, changes, strict=True):
            predicted[test] += design[test] @ change
        loss = float(functional.cross_entropy(predicted[is_real], gold[is_real]))
        if loss >= lowest:
            break
        lowest, chosen, start, held_out = loss, penalty, torch.stack(changes).mean(0), predicted
    change = axes.float() @ _solve(design, logits, gold, chosen, curvature, start)  # [features + 1, labels]
    weight = change[:-1].T / length
    return Refit(weight, change[-1] - weight @ mean, chosen, held_out)


def _solve(design: Tensor, logits: Tensor, gold: Tensor, penalty: float, curvature: Tensor, start: Tensor) -> Tensor:
    """The change [features, labels] with the lowest loss plus penalty."""
    scale = (curvature + penalty).rsqrt()[:, None]
    scaled = start / scale
    # The loss stays a sum. As a mean its gradient would be so small on a large dev set that the search never starts.
    optimizer = torch.optim.LBFGS(
        [scaled],
        max_iter=_MOST_ITERATIONS,
        tolerance_change=1e-6 * len(gold),
        history_size=10,
        line_search_fn="strong_wolfe",
    )
    target = functional.one_hot(gold, logits.shape[1])

    def loss() -> float:
        change = scaled * scale
        log_chances = (logits + design @ change).log_softmax(-1)
        scaled.grad = ((log_chances.exp() - target).T @ design).T.add(change, alpha=penalty).mul(scale).contiguous()
        return float(penalty / 2 * change.square().sum() - (log_chances * target).sum())

    optimizer.step(loss)
    return scaled * scale
