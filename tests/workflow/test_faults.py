"""Kills, bad files and replaced inputs never give a stale or partial result."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import tiny
from studies import HARMFUL, environment, run

from headprune.artifacts.sampling_state import SamplingState
from headprune.artifacts.scores import HeadScores

SCORES = "results/tiny/scores/shapley/en.parquet"


# Every Python process of the run loads this. It saves at every chance, and kills the whole run after the third save.
KILLER = """
import itertools, os, signal
from headprune.artifacts import sampling_state

sampling_state.SAVE_EVERY_SECONDS, save, saves = 0, sampling_state.SamplingState.save, itertools.count(1)

def save_and_die(self):
    save(self)
    if next(saves) == 3:
        os.killpg(os.getsid(0), signal.SIGKILL)

sampling_state.SamplingState.save = save_and_die
"""


def test_a_run_killed_while_sampling_measures_only_the_rest_and_gives_the_same_table(finished, tmp_path):
    expected = HeadScores.load(finished.folder / SCORES)
    (finished.folder / SCORES).unlink()
    shutil.rmtree(finished.results / "state")
    (tmp_path / "sitecustomize.py").write_text(KILLER)
    killed = subprocess.run(
        finished.command(SCORES, "--cores", "1"),
        cwd=finished.folder,
        env=environment({"PYTHONPATH": str(tmp_path)}),
        start_new_session=True,
        capture_output=True,
    )
    assert killed.returncode == -signal.SIGKILL
    assert not (finished.folder / SCORES).exists()
    (state,) = finished.results.glob("state/en.shapley-*.npz")
    saved = SamplingState(state).cost["flops"]
    assert 0 < saved < expected.about["flops"]
    command = [str(Path(sys.executable).with_name("headprune")), "run", "study.yaml", SCORES]
    assert "Its lock is released" in run(command, finished.folder)
    resumed = HeadScores.load(finished.folder / SCORES)
    pd.testing.assert_frame_equal(resumed.table, expected.table, check_exact=True)
    # Only the few examples that set the screen's temperature are run twice.
    assert 0 <= resumed.about["flops"] - expected.about["flops"] < saved / 4
    assert sum(name.startswith("cost:") for name in np.load(state)) == 2, "both jobs must have measured"


def test_saved_state_is_not_used_for_a_replaced_checkpoint(finished):
    def planted_value():
        table = pd.read_parquet(finished.folder / SCORES).set_index(["layer", "head"])
        return table.loc[HARMFUL["en"], "value"]

    assert planted_value() < -0.01
    silenced = tiny.with_scaled_columns(tiny.planted_model(*HARMFUL.values()), tiny.gates_with(HARMFUL["en"]))
    tiny.save(silenced, finished.folder / "model")
    finished.run(SCORES)
    assert planted_value() == 0


def test_one_languages_bad_file_does_not_stop_the_others(finished):
    with (finished.folder / "data/dev-zh.tsv").open("a") as handle:
        handle.write("\nba\tNOUM\n")
    (finished.results / "outcomes/no.parquet").unlink()
    output = finished.configure(languages=["zh", "no"]).run("--keep-going", fails=True)
    assert "dev-zh.tsv, line" in output
    assert "NOUM" in (finished.results / "logs/sample_dev/zh.log").read_text()
    assert (finished.results / "outcomes/no.parquet").exists()


def test_one_file_for_two_languages_needs_a_language_column(finished):
    finished.configure(data={"dev": "data/dev-en.tsv", "test": "data/test-{lang}.tsv"})
    assert "the same dev examples" in finished.run("results/tiny/examples/dev/no.parquet", fails=True)


def test_shards_give_the_same_table(finished):
    finished.configure(shapley={"estimator": "screened"}).run(SCORES)
    expected = pd.read_parquet(finished.folder / SCORES)
    shutil.rmtree(finished.results / "state")
    output = finished.configure(shapley={"estimator": "screened", "shards": 2}).run(SCORES)
    assert output.count("rule shapley_shard:") == 2
    pd.testing.assert_frame_equal(pd.read_parquet(finished.folder / SCORES), expected, check_exact=True)
