import numpy as np
import pytest
import torch
from scipy import optimize, special

from headprune.training.logistic import refit


def problem(positions=400, shift=1.0, seed=0):
    """Features, the original logits, and labels drawn from a model that is `shift` away from the original."""
    random = np.random.default_rng(seed)
    features = random.normal(1, [3, 1, 0.3, 1, 1], (positions, 5))
    logits = features @ random.normal(0, 0.5, (5, 3))
    truth = logits + shift * (features @ random.normal(0, 0.5, (5, 3)) + [1, 0, -1])
    gold = (truth + random.gumbel(size=truth.shape)).argmax(1)
    return torch.tensor(features).float(), torch.tensor(logits).float(), torch.tensor(gold), np.arange(positions) % 4


@pytest.mark.parametrize("columns", [0, 5], ids=["bias", "layer"])
def test_a_refit_is_scipys_minimum_of_the_penalised_loss(columns):
    features, logits, gold, folds = problem()
    found = refit(features[:, :columns], logits, gold, folds)
    centred = (features - features.mean(0))[:, :columns].double().numpy()
    design = np.c_[centred / (np.sqrt((centred**2).sum(1).mean()) or 1), np.ones(len(gold))]

    def loss(change):
        chances = special.log_softmax(logits.numpy() + design @ change.reshape(-1, 3), axis=1)
        return found.penalty / 2 * (change**2).sum() - chances[np.arange(len(gold)), gold].sum()

    expected = design @ optimize.minimize(loss, np.zeros(3 * (columns + 1))).x.reshape(-1, 3)
    np.testing.assert_allclose(features[:, :columns] @ found.weight.T + found.bias, expected, atol=0.03)
    assert np.abs(expected).max() > 0.5


def test_a_label_that_no_position_has_keeps_its_bias():
    features, logits, gold, folds = problem()
    is_kept = gold != 0
    found = refit(features[is_kept, :0], logits[is_kept], gold[is_kept], folds[is_kept])
    assert found.bias[0] == 0
    assert float(found.bias[1:].sum()) == pytest.approx(0, abs=1e-3)
    assert found.bias[1].abs() > 0.2


def test_a_small_shift_is_found_on_a_large_dev_set():
    gold = torch.from_numpy(np.random.default_rng(0).choice(2, 40_000, p=[0.52, 0.48]))
    found = refit(torch.zeros(len(gold), 0), torch.zeros(len(gold), 2), gold, np.arange(len(gold)) % 4)
    assert float(found.bias[1] - found.bias[0]) == pytest.approx(special.logit(gold.double().mean().item()), abs=0.01)


def test_cross_validation_holds_a_good_layer_in_place_and_frees_a_poor_one():
    assert refit(*problem(shift=0)).penalty >= 100 * refit(*problem(shift=2)).penalty


def test_held_out_answers_cannot_learn_noise_by_heart():
    random = torch.Generator().manual_seed(0)
    features, gold = torch.randn(120, 300, generator=random), torch.randint(3, (120,), generator=random)
    found = refit(features, torch.zeros(120, 3), gold, np.arange(120) % 4)
    assert (found.held_out.argmax(1) == gold).float().mean() < 0.45
    assert ((features @ found.weight.T + found.bias).argmax(1) == gold).float().mean() > 0.5
