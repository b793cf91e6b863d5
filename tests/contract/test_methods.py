"""Every scoring method, on a model with a planted harmful head."""

import numpy as np
import pytest
import tiny
import torch

import headprune

HARMFUL = (1, 2)


@pytest.fixture(scope="module")
def model():
    return tiny.planted_model(HARMFUL)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["smooth", "screened", "flip", "permutation"])
@pytest.mark.parametrize("metric", ["accuracy", "macro_f1"])
def test_every_estimator_finds_the_planted_head(model, estimator, metric):
    dev, test = tiny.harmed_by(HARMFUL, model, 64), tiny.harmed_by(HARMFUL, model, 64, seed=1)
    pruner = headprune.Pruner(model, tiny.tokenizer(), metric=metric)
    scores = pruner.score(dev, estimator=estimator, candidates=4, samples=256, screen_samples=128, permutations=16)
    worst = scores.table.loc[scores.table["value"].idxmin()]
    assert (worst["layer"], worst["head"], worst["source"]) == (*HARMFUL, "slope" if estimator == "smooth" else "exact")
    assert worst["upper"] < 0
    assert (scores.table["source"] == "screen").sum() == (8 if estimator == "screened" else 0)
    mask = pruner.select(scores, dev)
    np.testing.assert_array_equal(mask.gates, tiny.gates_with(HARMFUL))
    gain = pruner.evaluate(mask, test)
    assert (gain.pruned, gain.score) == (1, pytest.approx(1))
    assert gain.p_value < 0.01 < gain.ci_low


@pytest.mark.parametrize("task", [tiny.TAGGING, tiny.TEXTS])
def test_gradient_scores_take_the_absolute_value_for_each_example(task):
    model, items = tiny.model(task=task), tiny.examples(10, task)
    sizes = np.zeros((tiny.LAYERS, tiny.HEADS))
    for item in items:
        # A gate's derivative is the sum of weight × gradient over the head's columns, so no gate is needed.
        weights = [layer.attention.output.dense.weight.requires_grad_() for layer in model.bert.encoder.layer]
        gold = torch.tensor([tiny.LABELS.index(label) for label in item.labels])
        loss = torch.nn.functional.cross_entropy(tiny.stock_logits(model, item, task), gold)
        for layer, gradient in enumerate(torch.autograd.grad(loss, weights)):
            sizes[layer] += (
                (gradient * weights[layer].detach()).view(-1, tiny.HEADS, tiny.WIDTH).sum((0, 2)).abs().numpy()
            )
    scores = headprune.Pruner(model, tiny.tokenizer()).score(items, "gradient", precision="fp32")
    np.testing.assert_allclose(scores.values, (sizes / np.linalg.norm(sizes, axis=1, keepdims=True)).ravel(), atol=1e-4)


def test_random_scores_follow_the_seed(model):
    first, again, other = (
        headprune.Pruner(model, tiny.tokenizer(), seed=seed).score(tiny.examples(2), "random").values
        for seed in (0, 0, 1)
    )
    assert first.tolist() == again.tolist() != other.tolist()
