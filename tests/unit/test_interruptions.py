"""SIGKILL and full disks, while sampling and while fine-tuning."""

import contextlib
import multiprocessing
import os
import resource
import signal

import numpy as np
import pandas as pd
import pytest
import tiny
import torch

from headprune.artifacts import ledger
from headprune.artifacts.files import write_text
from headprune.config.fitting import Compact
from headprune.config.options import Finetune, Shapley
from headprune.games.method_input import MethodInput
from headprune.methods.running import fit_mask
from headprune.scoring.shapley import shapley_scores
from headprune.training import loop
from headprune.training import state as training_state


def killed(work, owner, name, calls):
    """Run `work` in a child that saves at every chance, and is killed on entering `owner.name` once too often."""

    def child():
        ledger.SAVE_EVERY_SECONDS = training_state.SAVE_EVERY_SECONDS = 0
        original, left = getattr(owner, name), iter(range(calls))

        def counted(*arguments, **options):
            if next(left, None) is None:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(*arguments, **options)

        setattr(owner, name, counted)
        work()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join(120)
    process.kill()
    assert process.exitcode == -signal.SIGKILL


@contextlib.contextmanager
def disk_with_room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def sample(state, estimator="screened"):
    game = tiny.game(tiny.planted_model((1, 2)), tiny.examples(24), batch_tokens=100)
    options = Shapley(estimator=estimator, samples=96, screen_samples=48, permutations=2)
    return shapley_scores(game, options, 0, ledger.Ledger(state)).table, game.flops


def tune(state):
    model = tiny.model().requires_grad_()
    loop.train(
        model,
        tiny.game(model, tiny.examples(30)).corpus,
        Finetune(steps=12, batch_size=4, learning_rate=1e-3),
        0,
        state,
    )
    return torch.cat([weight.flatten() for weight in model.parameters()])


@pytest.mark.slow
@pytest.mark.parametrize("estimator", ["screened", "flip", "permutation"])
@pytest.mark.parametrize("saves", [3, 9])
def test_sampling_killed_in_the_middle_of_a_save_resumes_to_the_same_table(tmp_path, estimator, saves):
    killed(lambda: sample(tmp_path / "state.npz", estimator), os, "fsync", saves)
    (resumed, resumed_flops), (unbroken, flops) = sample(tmp_path / "state.npz", estimator), sample(None, estimator)
    pd.testing.assert_frame_equal(resumed, unbroken, check_exact=True)
    assert 0 < resumed_flops < flops
    assert [path.name for path in tmp_path.iterdir()] == ["state.npz"]


def test_killed_fine_tuning_resumes_to_the_same_weights(tmp_path, caplog):
    caplog.set_level("INFO")
    killed(lambda: tune(tmp_path / "state.pt"), os, "fsync", 7)
    assert torch.equal(tune(tmp_path / "state.pt"), tune(None))
    assert "after step 7" in caplog.text


def compact(state):
    game = tiny.game(tiny.model(), tiny.examples(24))
    fitted = fit_mask("compact", MethodInput(game, 0, Compact(steps=32), state=state))
    mask = fitted.mask
    return [mask.gates, mask.neurons, mask.output.weight, *fitted.held_out.values()], game.flops


@pytest.mark.slow
@pytest.mark.parametrize("saves", [11, 30])
def test_a_killed_compact_fit_resumes_to_the_same_mask_and_answers(tmp_path, saves):
    killed(lambda: compact(tmp_path / "state.pt"), os, "fsync", saves)
    (resumed, resumed_flops), (unbroken, flops) = compact(tmp_path / "state.pt"), compact(None)
    np.testing.assert_equal(resumed, unbroken)
    assert resumed_flops < 0.8 * flops


def test_truncated_training_state_starts_again(tmp_path):
    state = tmp_path / "state.pt"
    expected = tune(state)
    state.write_bytes(state.read_bytes()[:5000])
    assert torch.equal(tune(state), expected)


@pytest.mark.parametrize("work", [sample, tune])
def test_a_full_disk_is_an_os_error_that_leaves_nothing_partial(tmp_path, work):
    with pytest.raises(OSError, match="too large"), disk_with_room_for(2000):
        work(tmp_path / "state")
    assert list(tmp_path.iterdir()) == []


def test_a_full_disk_keeps_the_earlier_file(tmp_path):
    write_text(tmp_path / "summary.tsv", "whole")
    with pytest.raises(OSError, match="too large"), disk_with_room_for(2000):
        write_text(tmp_path / "summary.tsv", "x" * 9000)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["whole"]
