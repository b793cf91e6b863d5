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
_NEVER = -1e4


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
    parts = [_problem(design[~test], logits[~test], gold[~test]) for test in tests]
    changes = earlier = torch.zeros(len(tests), logits.shape[1], design.shape[1])
    lowest, chosen, start, held_out = np.inf, _PENALTIES[0], changes[0], logits
    for penalty in _PENALTIES:
        # The solutions move smoothly with the penalty, so the last step suggests the next.
        guesses = 2 * changes - earlier
        earlier = changes
        changes = torch.stack(
            [_solve(part, penalty, curvature, guess) for part, guess in zip(parts, guesses, strict=True)]
        )
        predicted = logits.clone()
        for test, change in zip(tests, changes, strict=True):
            predicted[test] += design[test] @ change.T
        loss = float(functional.cross_entropy(predicted[is_real], gold[is_real]))
        if loss >= lowest:
            break
        lowest, chosen, start, held_out = loss, penalty, changes.mean(0), predicted
    change = axes.float() @ _solve(_problem(design, logits, gold), chosen, curvature, start).T  # [features + 1, labels]
    weight = change[:-1].T / length
    return Refit(weight, change[-1] - weight @ mean, chosen, held_out)


class _Problem(NamedTuple):
    """Positions run along the last axis, where the products with so few labels are fastest."""

    design: Tensor
    """[features, positions]."""
    logits: Tensor
    """[labels, positions]."""
    target: Tensor
    """[labels, positions], one-hot."""


def _problem(design: Tensor, logits: Tensor, gold: Tensor) -> _Problem:
    """A label that no position has takes no part. The fit would lower it until it is never given."""
    target = functional.one_hot(gold, logits.shape[1]).float()
    logits = logits.masked_fill(target.sum(0) == 0, _NEVER)
    return _Problem(design.T.contiguous(), logits.T.contiguous(), target.T.contiguous())


def _solve(problem: _Problem, penalty: float, curvature: Tensor, start: Tensor) -> Tensor:
    """The change [labels, features] with the lowest loss plus penalty."""
    design, logits, target = problem
    scale = (curvature + penalty).rsqrt()
    scaled = start / scale
    # The loss stays a sum. As a mean its gradient would be so small on a large dev set that the search never starts.
    optimizer = torch.optim.LBFGS(
        [scaled],
        max_iter=_MOST_ITERATIONS,
        tolerance_change=1e-6 * design.shape[1],
        history_size=10,
        line_search_fn="strong_wolfe",
    )

    def loss() -> float:
        change = scaled * scale
        log_chances = (logits + change @ design).log_softmax(0)
        scaled.grad = ((log_chances.exp() - target) @ design.T).add(change, alpha=penalty).mul(scale)
        return float(penalty / 2 * change.square().sum() - (log_chances * target).sum())

    optimizer.step(loss)
    return scaled * scale
