import numpy as np
import pandas as pd
import pytest
from table_game import TableGame, exact_values, population

from headprune.artifacts.sampling_state import SamplingState
from headprune.config.blocks import Shapley
from headprune.errors import InputError
from headprune.scoring.flip import flip, screened
from headprune.scoring.permutation import permutation
from headprune.scoring.sampling import Sampler
from headprune.scoring.slopes import screen

# From plainly settled, through the range where stopping is a matter of luck, to no effect.
EFFECTS = np.array([0.9, -0.7, 0.15, -0.08, 0.05, -0.03, 0.0])
TABLE, WORDS = population(EFFECTS)
ESTIMATORS = pytest.mark.parametrize("estimator", [flip, permutation])
SMALL = Shapley(samples=300, permutations=12)


def whole_game():
    return TableGame(TABLE, WORDS, np.arange(len(WORDS)))


def test_the_enumeration_is_the_shapley_value():
    assert exact_values(TABLE, WORDS, 0).sum() == pytest.approx((TABLE[:, -1] - TABLE[:, 0]).sum() / WORDS.sum())


@pytest.mark.slow
@pytest.mark.parametrize(("truncation", "fewest"), [(0, 0), (0.5, 4)])
@ESTIMATORS
def test_converges_to_the_exact_values(estimator, truncation, fewest):
    table, words = population(np.array([2.0, -1.5, 1.0, 0.8, 0.3, -0.2, 0.0]), kinds=4)
    options = Shapley(bandit=False, samples=30_000, permutations=4000)
    game = TableGame(table, words, np.arange(4).repeat(25 if estimator is flip else 1))
    game.groups = game.kinds // 2
    found = estimator(Sampler(game, truncation, seed=1), options)["value"]
    exact, other = exact_values(table, words, fewest), exact_values(table, words, 4 - fewest)
    np.testing.assert_allclose(found, exact, atol=0.005)
    assert np.abs(exact - other).max() > 0.025, "the two targets must be far enough apart to tell"


@pytest.mark.slow
@pytest.mark.parametrize(("estimator", "repeats"), [(flip, 500), (permutation, 200)])
def test_intervals_cover_nine_times_in_ten_under_adaptive_stopping(estimator, repeats):
    exact, random = exact_values(TABLE, WORDS, 4), np.random.default_rng(0)
    tables = []
    for seed in range(repeats):
        game = TableGame(TABLE, WORDS, random.integers(len(WORDS), size=400))
        tables.append(estimator(Sampler(game, 0.5, seed), Shapley(samples=800, permutations=16)))
    covered = np.array([(table["lower"] <= exact) & (exact <= table["upper"]) for table in tables])
    assert 0.88 < covered.mean() < 0.95
    assert covered.mean(0).min() > 0.85
    if estimator is flip:
        samples = np.array([table["samples"] for table in tables])
        assert np.median(samples[:, 0]) <= 64 < 600 < np.median(samples[:, -1])
        assert len(set(samples[:, 3] // 64)) > 3, "some head must stop at varying looks"


@pytest.mark.slow
@pytest.mark.parametrize(("estimator", "repeats"), [(flip, 300), (permutation, 100)])
def test_the_bound_for_a_fixed_dev_set_holds_for_that_set_and_is_narrower(estimator, repeats):
    kinds = np.arange(40)
    exact = exact_values(TABLE[kinds], WORDS[kinds], 4)
    options = Shapley(samples=320, permutations=24, bandit=False)
    tables = [estimator(Sampler(TableGame(TABLE, WORDS, kinds), 0.5, seed), options) for seed in range(repeats)]
    # A head has only a dozen marginals in 24 permutations, so its t-interval is rough.
    lowest = 0.9 if estimator is permutation else 0.925
    assert lowest < np.mean([exact <= table["upper_fixed"] for table in tables]) < 0.975
    assert all((table["upper_fixed"] < table["upper"]).all() for table in tables)


def test_one_draw_of_each_example_cannot_narrow_the_bound():
    table = flip(Sampler(whole_game(), 0.5, 0), Shapley(samples=len(WORDS), bandit=False))
    assert table["upper_fixed"].equals(table["upper"])


def test_the_bernstein_bandit_stops_only_helpful_heads_and_reports_equation_4():
    table = np.array([[0, 6, 0, 6, 0, 6, 0, 6]]) + np.array([[4, 4, 1, 1, 4, 4, 1, 1]])
    game = TableGame(table, np.array([10]), np.zeros(2, int))
    found = permutation(Sampler(game, 0, seed=0), Shapley(permutations=60, bounds="bernstein"))
    # Without variance the margin is 3 ln(30) / t, which first falls under 0.6 at t = 18.
    assert found["samples"].tolist() == [18, 60, 60]
    np.testing.assert_allclose(found["value"], [0.6, -0.3, 0])
    np.testing.assert_allclose(found["upper"] - found["value"], 3 * np.log(30) / found["samples"], atol=1e-6)


def test_repeated_examples_in_a_cluster_do_not_narrow_the_interval():
    def width(groups):
        game = TableGame(TABLE, WORDS, np.arange(50).repeat(8))
        game.groups = groups
        table = flip(Sampler(game, 0.5, 0), Shapley(samples=400, bandit=False))
        return (table["upper"] - table["lower"]).mean()

    assert width(np.arange(50).repeat(8)) > 2 * width(np.arange(400))


def test_the_screen_is_the_mean_of_the_gradients_at_both_ends():
    game = whole_game()
    # The gradient of 3g² - g is -1 when closed and 5 when open; the marginal is 2.
    game.gradients = lambda rows, gates, objective: (6.0 * gates - 1) * game.denominators[rows, None]
    np.testing.assert_allclose(screen(Sampler(game, 0.5, 0), 300)["value"], 2)


@ESTIMATORS
def test_a_larger_budget_continues_from_a_smaller_one(estimator, tmp_path):
    large = Shapley(samples=900, permutations=30)
    fresh, continued = whole_game(), whole_game()
    expected = estimator(Sampler(fresh, 0.5, 0), large)
    first = Sampler(continued, 0.5, 0, SamplingState(tmp_path / "state.npz"))
    small = estimator(first, SMALL)
    first.state.save()
    second = Sampler(continued, 0.5, 0, SamplingState(tmp_path / "state.npz"))
    pd.testing.assert_frame_equal(estimator(second, large), expected)
    assert continued.flops == second.state.cost["flops"] < 1.2 * fresh.flops
    spent = continued.flops
    pd.testing.assert_frame_equal(estimator(second, SMALL), small)
    assert continued.flops == spent


@pytest.mark.parametrize("count", [2, 9])
@ESTIMATORS
def test_shards_merge_exactly(estimator, count, tmp_path):
    merged = Sampler(whole_game(), 0.5, 0)
    for index in range(count):
        shard = Sampler(whole_game(), 0.5, 0, shard=(index, count))
        estimator(shard, SMALL)
        shard.state.save(tmp_path / "shard.npz")
        merged.state.absorb(tmp_path / "shard.npz")
    pd.testing.assert_frame_equal(
        estimator(merged, SMALL), estimator(Sampler(whole_game(), 0.5, 0), SMALL), check_exact=True
    )
    assert merged.game.flops == 0


@pytest.mark.parametrize(
    "damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:900] + b"\1" * 9 + data[909:]]
)
def test_damaged_state_is_measured_again(damage, tmp_path, caplog):
    path = tmp_path / "state.npz"
    sampler = Sampler(whole_game(), 0.5, 0, SamplingState(path))
    expected = flip(sampler, SMALL)
    sampler.state.save()
    path.write_bytes(damage(path.read_bytes()))
    pd.testing.assert_frame_equal(flip(Sampler(whole_game(), 0.5, 0, SamplingState(path)), SMALL), expected)
    assert "damaged" in caplog.text


def test_state_from_a_later_release_is_refused_and_kept(tmp_path):
    np.savez(tmp_path / "state.npz", format_version=99)
    with pytest.raises(InputError, match="Upgrade headprune"):
        SamplingState(tmp_path / "state.npz")
    assert (tmp_path / "state.npz").exists()


@pytest.mark.parametrize(("resolution", "nominee"), [(1.0, 0), (0.0, 1)])
def test_counted_answers_nominate_the_erratic_head_and_a_log_likelihood_the_surely_harmful_one(resolution, nominee):
    noise = np.random.default_rng(0).normal(size=(64, 3))
    effects = np.array([1, -0.05, 0.01]) + (noise - noise.mean(0)) * [30, 0.01, 0.01]
    game = TableGame(effects @ ((np.arange(8) >> np.arange(3)[:, None]) & 1), np.ones(64), np.arange(64))
    game.resolution, game.gradients = resolution, lambda rows, *_: effects[rows]
    table = screened(Sampler(game, 0, 0), Shapley(samples=64, screen_samples=256, candidates=1))
    assert table.index[table["source"] == "exact"].tolist() == [nominee]
