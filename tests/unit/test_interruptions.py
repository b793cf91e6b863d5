"""SIGKILL and full disks, while sampling and while fine-tuning."""

import contextlib
import multiprocessing
import os
import resource
import signal

import pandas as pd
import pytest
import tiny
import torch

from headprune.artifacts import sampling_state
from headprune.artifacts.files import write_text
from headprune.compact.recipe import shrinking_models
from headprune.config.blocks import Compact, Finetune, Shapley
from headprune.scoring.shapley import shapley_scores
from headprune.training import loop
from headprune.training.finetuning import finetune


def killed(work, owner, name, calls):
    """Run `work` in a child that saves at every chance, and is killed on entering `owner.name` once too often."""

    def child():
        sampling_state.SAVE_EVERY_SECONDS = loop.SAVE_EVERY_SECONDS = 0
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
    return shapley_scores(game, options, 0, sampling_state.SamplingState(state)).table, game.flops


def tune(state):
    model = tiny.model().requires_grad_()
    finetune(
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


def compact(state, with_text):
    model = tiny.model()
    corpus = tiny.game(model, tiny.examples(24)).corpus
    # Without a budget there are several stages, each of 24 steps.
    *_, small = shrinking_models(model, corpus, with_text, None, Compact(steps=24), 0, torch.float32, state)
    return small.model.state_dict()


@pytest.mark.slow
@pytest.mark.parametrize(("saves", "with_text"), [(12, False), (30, False), (12, True)])
def test_a_killed_compact_fit_resumes_to_the_same_weights(tmp_path, caplog, saves, with_text):
    caplog.set_level("INFO")
    killed(lambda: compact(tmp_path / "state.pt", with_text), os, "fsync", saves)
    # The teacher's answers round differently in other batches.
    tolerance = {"atol": 5e-3 if with_text else 0, "rtol": 0}
    torch.testing.assert_close(compact(tmp_path / "state.pt", with_text), compact(None, with_text), **tolerance)
    assert f"after step {saves % 24}" in caplog.text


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
