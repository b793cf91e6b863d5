"""The public contract: a user's config, the files it gives, and Snakemake's own commands."""

import json
import re
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
import transformers
from studies import HARMFUL, ROOT, run

import headprune
from headprune.artifacts.outcomes import Outcomes
from headprune.artifacts.tables import read_table


def test_each_language_gets_its_planted_head_closed_and_a_significant_gain(finished):
    summary = read_table(finished.results / "summary.tsv")
    assert list(summary)[:9] == [
        "language",
        "method",
        "pruned",
        "baseline",
        "score",
        "delta",
        "ci_low",
        "ci_high",
        "p_value",
    ]
    assert summary["language"].tolist() == ["en"] * 3 + ["no"] * 3
    assert summary["pruned"].tolist() == [1] * 6
    for row in summary[summary["method"] == "shapley"].itertuples():
        assert row.score == 1
        assert row.p_value < 0.01 < row.ci_low < row.delta < row.ci_high
        mask = json.loads((finished.results / f"masks/shapley/{row.language}.json").read_text())
        assert mask["format_version"] == 3
        assert mask["gates"] == tiny.gates_with(HARMFUL[row.language]).tolist()
    scores = pd.read_parquet(finished.results / "scores/shapley/en.parquet")
    assert set(scores) >= {"layer", "head", "value", "lower", "upper", "samples", "source"}
    assert len(scores) == tiny.LAYERS * tiny.HEADS


def test_the_baseline_is_the_stock_models_accuracy(finished):
    model = transformers.AutoModelForTokenClassification.from_pretrained(finished.folder / "model")
    items = tiny.harmed_by(HARMFUL["en"], model, 80, seed=1)
    said = [tiny.LABELS[index] for item in items for index in tiny.stock_logits(model, item).argmax(-1)]
    accuracy = np.mean(np.array(said) == [label for item in items for label in item.labels])
    assert read_table(finished.results / "summary.tsv")["baseline"][0] == pytest.approx(accuracy, abs=1e-5)


def test_the_run_ends_with_the_summary_and_every_job_leaves_a_log_and_a_benchmark(pristine):
    study, _, output = pristine
    assert re.search(r"no +shapley +1 .*\n(.*\n)*Report: +results/tiny/report.html", output)
    logs, benchmarks = (
        {path.relative_to(study.results / kind).with_suffix("") for path in (study.results / kind).rglob("*.*")}
        for kind in ("logs", "benchmarks")
    )
    assert logs == benchmarks
    assert len(logs) + 1 == int(re.search(r"^total +(\d+)", output, re.MULTILINE)[1])


def test_an_export_loads_in_stock_transformers_with_the_gated_logits(finished):
    finished.run("results/tiny/export/no")
    load = transformers.AutoModelForTokenClassification.from_pretrained
    model, exported = load(finished.folder / "model"), load(finished.results / "export/no")
    inputs = tiny.tokenizer()("ba de ki lo mu na", return_tensors="pt")
    with headprune.apply_mask(model, finished.results / "masks/shapley/no.json"):
        gated = model(**inputs).logits
    torch.testing.assert_close(exported(**inputs).logits, gated)
    tagger = transformers.pipeline("token-classification", str(finished.results / "export/no"), ignore_labels=[])
    assert [word["entity"] for word in tagger("ba de ki lo mu na")] == [
        tiny.LABELS[index] for index in gated[0, 1:-1].argmax(-1)
    ]
    assert finished.planned("export") == {"export", "export_model:en"}


def test_snakemakes_own_report_holds_the_figures(finished):
    finished.run("--report", "report.zip")
    names = " ".join(zipfile.ZipFile(finished.folder / "report.zip").namelist())
    assert all(name in names for name in ("maps.svg", "gains.svg", "targeted.tsv"))


def test_the_demo_draws_lints_and_dry_runs_without_torch(tmp_path):
    def snakemake(*options):
        return run(
            [sys.executable, "-X", "importtime", "-m", "snakemake", "--directory", str(tmp_path), *options], ROOT
        )

    dry_run = snakemake("-n", "--cores", "8", "--resources", "gpu=1")
    assert re.search(r"^shapley +2$", dry_run, re.MULTILINE)
    assert re.search(r"\| +headprune.workflow.plan$", dry_run, re.MULTILINE)
    assert not re.search(r"\| +(torch|transformers|datasets)$", dry_run, re.MULTILINE)
    assert "lang: hi" in snakemake("--dag")
    assert 'label = "finetune"' in snakemake("--rulegraph")
    assert "Congratulations" in snakemake("--lint")


def test_a_misspelt_key_stops_the_run_before_any_job(finished):
    output = finished.configure(langauges=["en"]).run(fails=True)
    assert "Did you mean 'languages'?" in output
    assert "Traceback" not in output
    assert "Job stats" not in output


def test_the_options_and_the_checks_repeat_no_test_pass(finished):
    assert Outcomes.load(finished.results / "outcomes/en.parquet").about["flops"] > 0
    assert Outcomes.load(finished.results / "choices/outcomes/hooked/en.parquet").about["flops"] == 0


def test_the_papers_rule_is_tested_beside_the_default_without_sampling_again(finished):
    output = finished.configure(methods=["shapley", "fixed_dev"]).run()
    assert "rule shapley:" not in output
    scores = pd.read_parquet(finished.results / "scores/shapley/en.parquet")
    gates = headprune.Mask.load(finished.results / "masks/fixed_dev/en.json").gates
    assert (gates.ravel() == 0).tolist() == (scores["upper_fixed"] < 0).tolist()
    assert gates[HARMFUL["en"]] == 0
    assert read_table(finished.results / "summary.tsv")["method"].tolist() == ["shapley", "fixed_dev"] * 2
