"""The guided estimator, against games solved by enumeration and against stock Transformers."""

import numpy as np
import pandas as pd
import pytest
import tiny
from table_game import MarginGame, exact_values

import headprune
from headprune.artifacts.sampling_state import SamplingState
from headprune.config.blocks import Shapley
from headprune.errors import InputError
from headprune.scoring.flip import flip
from headprune.scoring.guided import guided
from headprune.scoring.sampling import Sampler

EFFECTS = np.array([0.6, -0.5, 0.15, -0.1, 0.05, -0.03, 0.0, 0.0])
SMALL = Shapley(samples=600)


def game_of(examples=300, **options):
    return MarginGame(EFFECTS, np.arange(examples), **options)


def truth(game):
    return exact_values(game.table, np.ones(len(game.table)), 4)


@pytest.mark.parametrize("bend", [0.3, 3])
def test_it_converges_to_the_exact_values_however_poor_the_slopes(bend):
    game = game_of(2000, bend=bend)
    found = guided(Sampler(game, 0.5, 0), Shapley(samples=200_000, bandit=False))
    np.testing.assert_allclose(found["value"], truth(game), atol=0.004)


def test_a_small_share_of_the_flips_gives_nearly_the_error_of_all():
    options, game = Shapley(samples=8000, bandit=False), game_of(2000)
    few, every = guided(Sampler(game, 0.5, 0), options), flip(Sampler(game_of(2000), 0.5, 0), options)
    assert game.flips < 0.25 * 8000 * game.size
    assert np.median((few["upper"] - few["value"]) / (every["upper"] - every["value"])) < 1.3


@pytest.mark.slow
@pytest.mark.parametrize("bend", [0.3, 1])
def test_intervals_cover_nine_times_in_ten_under_adaptive_stopping(bend):
    game, random, tables = game_of(512, bend=bend), np.random.default_rng(0), []
    for seed in range(400):
        game.kinds = random.integers(len(game.table), size=512)
        tables.append(guided(Sampler(game, 0.5, seed), Shapley(samples=2048)))
    exact = truth(game)
    covered = np.array([(table["lower"] <= exact) & (exact <= table["upper"]) for table in tables])
    assert 0.88 < covered.mean() < 0.96
    assert covered.mean(0).min() > 0.85


def test_a_head_too_small_to_matter_stops_early():
    game = MarginGame(EFFECTS, np.arange(2000))
    game._linear[:, -1] = game._square[:, -1] = 0
    assert guided(Sampler(game, 0.5, 0), Shapley(samples=16_000))["samples"].iloc[-1] < 4100


def test_a_larger_budget_continues_and_a_replay_measures_nothing(tmp_path):
    large, continued = Shapley(samples=1500), game_of()
    first = Sampler(continued, 0.5, 0, SamplingState(tmp_path / "state.npz"))
    small = guided(first, SMALL)
    first.state.save()
    second, fresh = Sampler(continued, 0.5, 0, SamplingState(tmp_path / "state.npz")), game_of()
    pd.testing.assert_frame_equal(guided(second, large), guided(Sampler(fresh, 0.5, 0), large), check_exact=True)
    assert continued.flips == fresh.flips
    spent = continued.flops
    pd.testing.assert_frame_equal(guided(second, SMALL), small, check_exact=True)
    assert continued.flops == spent


@pytest.mark.parametrize("count", [2, 9])
def test_shards_merge_exactly(count, tmp_path):
    merged = Sampler(game_of(), 0.5, 0)
    for index in range(count):
        shard = Sampler(game_of(), 0.5, 0, shard=(index, count))
        guided(shard, SMALL)
        shard.state.save(tmp_path / "shard.npz")
        merged.state.absorb(tmp_path / "shard.npz")
    pd.testing.assert_frame_equal(guided(merged, SMALL), guided(Sampler(game_of(), 0.5, 0), SMALL), check_exact=True)
    assert merged.game.flops == 0


@pytest.mark.parametrize(
    ("architecture", "engine"),
    [("bert", "packed"), ("xlm-roberta", "padded"), ("deberta-v3", "packed"), ("distilbert", "hooked")],
)
def test_flipped_margins_and_slopes_are_the_stock_models(architecture, engine):
    model, items, random = tiny.model(architecture, tiny.TEXTS), tiny.examples(9, tiny.TEXTS), np.random.default_rng(0)
    game = tiny.game(model, items, tiny.TEXTS, batch_tokens=70, fast=engine != "hooked")
    game.engine.pads |= engine == "padded"
    gates, chosen = random.random((2, 9, game.size)) > [[[0.3]], [[0.6]]]
    slopes = np.zeros(gates.shape)

    def choose(places, _, found):
        slopes[places] = found
        return chosen[places]

    def stock_margin(row, head, gate):
        changed = gates[row].astype(float)
        changed[head] = gate
        edited = tiny.with_scaled_columns(model, changed.reshape(tiny.LAYERS, -1), architecture)
        logits = tiny.stock_logits(edited, items[row], tiny.TEXTS)[0].tolist()
        return logits.pop(tiny.LABELS.index(items[row].labels[0])) - max(logits)

    margins = game.flipped_margins(np.arange(9), gates, choose)
    np.testing.assert_array_equal(np.isnan(margins), ~chosen)
    for row, head in np.argwhere(chosen):
        assert margins[row, head] == pytest.approx(stock_margin(row, head, not gates[row, head]), abs=1e-4)
    above, below = (stock_margin(2, 5, gates[2, 5] + step) for step in (0.01, -0.01))
    assert slopes[2, 5] == pytest.approx((above - below) / 0.02, abs=2e-3)


def test_a_missed_forecast_moves_a_value_by_at_most_a_point():
    def value(missed):
        game = MarginGame(np.zeros(8), np.arange(600))
        game._start[:], game._linear[:], game._square[:] = 5, 0, 0
        honest = game.flipped_margins

        def flipped_margins(rows, gates, choose):
            margins = honest(rows, gates, choose)
            for place, head in np.argwhere(~np.isnan(margins))[: len(missed)]:
                margins[place, head] = missed.pop()
            return margins

        game.flipped_margins = flipped_margins
        return guided(Sampler(game, 0.5, 0), Shapley(samples=600, bandit=False))["value"].abs().max()

    assert value([]) < 1e-9
    # About one draw in ten is too small a coalition to count for this head.
    assert 0.005 < value([-1.0]) < 0.012


def test_it_is_refused_for_tagging():
    with pytest.raises(InputError, match="Use smooth"):
        headprune.Pruner(tiny.model(), tiny.tokenizer()).score(tiny.examples(8), estimator="guided")
