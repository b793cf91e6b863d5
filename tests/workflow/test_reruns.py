"""Only what a change affects is computed again, and all that it affects is."""

import os
import re

import pandas as pd
import pytest
import tiny
import yaml

SUMMARIES = {
    "summarise",
    "tabulate_choices",
    "plot_table",
    "plot_maps",
    "correlate_languages",
    "type_heads",
    "lay_out_scores",
    "write_report",
    "all",
}
OPTIONS = {"fit_quick_options", "choose", "evaluate_options"}


def rules(jobs):
    return {job.split(":")[0] for job in jobs}


def test_a_second_run_does_nothing(finished):
    assert "Nothing to be done" in finished.run()


def test_where_jobs_run_reruns_nothing(finished):
    assert finished.configure(compute={"device": "cpu", "threads": 2, "batch_tokens": 99, "gpus": 0}).planned() == set()


def test_adding_a_language_runs_only_it_and_the_summary(finished):
    jobs = finished.configure(languages=["zh", "en", "no"]).planned()
    assert {"shapley:zh", "evaluate:zh", "summarise"} <= jobs
    assert all(job.endswith(":zh") for job in jobs - SUMMARIES)


def test_removing_a_language_reruns_only_the_summary(finished):
    assert {"summarise"} <= finished.configure(languages=["en"]).planned() <= SUMMARIES


@pytest.mark.parametrize("older", [False, True], ids=["edited", "swapped for an older file"])
def test_changing_a_dev_file_reruns_only_its_language(finished, older):
    path = finished.folder / "data/dev-no.tsv"
    path.write_text(path.read_text().replace("ba\t", "de\t"))
    if older:
        os.utime(path, (1e9, 1e9))
    jobs = finished.planned()
    assert {"shapley:no", "summarise"} <= jobs
    assert all(job.endswith(":no") for job in jobs - SUMMARIES)


def test_changing_a_test_file_reruns_only_its_language_and_measures_no_head_again(finished):
    path = finished.folder / "data/test-no.tsv"
    path.write_text(path.read_text().replace("ba\t", "de\t"))
    assert all(job.endswith(":no") for job in finished.planned() - SUMMARIES)
    before = {file: file.read_bytes() for file in finished.results.glob("state/*.npz")}
    finished.run("results/tiny/scores/shapley/no.parquet")
    assert before == {file: file.read_bytes() for file in finished.results.glob("state/*.npz")}
    assert not (finished.results / "report.html").exists()


def test_changing_the_selection_recomputes_no_score(finished):
    jobs = finished.configure(selection={"rule": "negative_value"}).planned()
    assert rules(jobs - SUMMARIES) == {"select_mask", "match_mask", "evaluate", "diagnose", *OPTIONS}


def test_changing_the_bootstrap_reruns_only_the_summary(finished):
    assert {"summarise"} <= finished.configure(bootstrap={"resamples": 500}).planned() <= SUMMARIES


def test_a_higher_stage_number_reruns_that_stage_and_those_after_it(finished, tmp_path, monkeypatch):
    raised = "from headprune.artifacts.fingerprints import ALGORITHMS\nALGORITHMS['evaluation'] += 1\n"
    (tmp_path / "sitecustomize.py").write_text(raised)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    jobs = finished.planned()
    assert {"evaluate:en", "evaluate:no", "summarise"} <= jobs
    assert rules(jobs - SUMMARIES) == {"evaluate", "evaluate_options", "diagnose"}


def test_a_command_that_is_worded_differently_reruns_nothing(finished, tmp_path, monkeypatch):
    reworded = "from headprune.workflow import commands as c\nc.command = lambda script: 'exit 1'\n"
    (tmp_path / "sitecustomize.py").write_text(reworded)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert finished.planned() == set()
    assert "exit 1" in finished.run("-n", "--printshellcmds", "--forcerun", "summarise")


def test_a_checkpoint_replaced_in_place_reruns_every_language(finished):
    weights = finished.folder / "model/model.safetensors"
    before = weights.stat()
    tiny.save(tiny.model(seed=5), finished.folder / "model")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert {"shapley:en", "shapley:no", "score_heads:en", "evaluate:no"} <= finished.planned()


def test_no_score_or_mask_descends_from_test_data(finished):
    finished.configure(shapley={"shards": 2}, analyses={"stability": True, "curves": True})
    targets = [f"results/tiny/masks/{method}/en.json" for method in ("shapley", "gradient", "random")]
    targets += ["results/tiny/scores/monte_carlo/en.parquet", "results/tiny/analyses/stability.tsv"]
    inputs = " ".join(re.findall(r"^    input: (.*)", finished.run(*targets, "-n", "--forceall"), re.MULTILINE))
    assert "data/dev-en.tsv" in inputs
    assert not re.search(r"data/test-|examples/test/|outcomes/", inputs)


def test_a_data_set_in_the_hubs_layout_is_read_and_watched(finished):
    def publish(count):
        for language in ("en", "no"):
            rows = [
                {"tokens": item.texts, "pos_tags": item.labels} for item in tiny.examples(count, seed=ord(language[0]))
            ]
            (finished.folder / "hub" / language).mkdir(parents=True, exist_ok=True)
            pd.DataFrame(rows).to_parquet(finished.folder / "hub" / language / "validation.parquet")
        configs = [
            {"config_name": code, "data_files": [{"split": "validation", "path": f"{code}/validation.parquet"}]}
            for code in ("en", "no")
        ]
        (finished.folder / "hub/README.md").write_text(f"---\n{yaml.safe_dump({'configs': configs})}---\n")

    target = "results/tiny/examples/dev/en.parquet"
    finished.configure(data={"hub": "hub", "subset": "{lang}"})
    for count in (10, 12):
        publish(count)
        output = finished.run(target, env={"HF_DATASETS_CACHE": str(finished.folder / "cache")})
        assert len(pd.read_parquet(finished.folder / target)) == count
        assert "in points" not in output, "the summary on disk is now out of date"
