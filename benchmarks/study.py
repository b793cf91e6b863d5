"""One tagging language from checkpoint to report, with the default settings, by stage and in reference evaluations."""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import yaml
from captum_peer import seconds_per_evaluation

from headprune.artifacts.tables import write_table
from headprune.config.blocks import Compute, Encoding
from headprune.engines.loading import load_game

TASK = "token_classification"
TEST_SIZE = 1500
STAGES = {
    "shapley": "Shapley values",
    "select_mask": "selection",
    "score_heads": "gradient baseline",
    "fit_quick_options": "fitting the options",
    "evaluate": "testing",
    "evaluate_options": "testing",
}


def run_study(checkpoint: Path, data: Path, language: str, precision: str, folder: Path) -> float:
    """The seconds that a user waits, with one job at a time on all of this process's threads."""
    threads = torch.get_num_threads()
    config = {
        "dev_finetune": None,
        "int8": False,
        "name": "study",
        "task": TASK,
        "model": str(checkpoint.resolve()),
        "languages": [language],
        "data": {"folder": str(data.resolve())},
        "test_size": TEST_SIZE,
        "shapley": {"precision": precision},
        "compute": {"threads": threads, "device": "cpu"},
    }
    # Finished work would be found again, and cost nothing.
    folder.mkdir(parents=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(config), encoding="utf-8")
    command = [str(Path(sys.executable).with_name("headprune")), "run", "study.yaml", "--cores", str(threads)]
    started = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True)
    return time.perf_counter() - started


def by_stage(results: Path, total: float) -> pd.DataFrame:
    """From Snakemake's benchmark files. Whatever no stage claims, Snakemake's own time included, is the rest."""
    jobs = []
    for path in (results / "benchmarks").rglob("*.tsv"):
        rule, job = path.relative_to(results / "benchmarks").parts[0], pd.read_csv(path, sep="\t").iloc[0]
        jobs.append({"stage": STAGES.get(rule, "the rest"), "seconds": job["s"], "gigabytes": job["max_rss"] / 954})
    table = pd.DataFrame(jobs).groupby("stage").agg({"seconds": "sum", "gigabytes": "max"})
    table = table.reindex([*dict.fromkeys(STAGES.values()), "the rest"])
    table.loc["the rest", "seconds"] = total - table["seconds"].iloc[:-1].sum()
    table.loc["all"] = [total, table["gigabytes"].max()]
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="XLM-R base, tuned for tagging")
    parser.add_argument("data", type=Path, help="a folder with the language's dev and test files")
    parser.add_argument("--language", default="hi")
    parser.add_argument("--precision", choices=["auto", "fp32"], default="auto", help="of the work on dev data")
    parser.add_argument("--output", type=Path, default=Path("benchmarks/output"))
    given = parser.parse_args()
    folder = given.output / time.strftime("study-%Y%m%d-%H%M%S")
    total = run_study(given.checkpoint, given.data, given.language, given.precision, folder)
    results = folder / "results/study"
    dev = results / f"examples/dev/{given.language}.parquet"
    game = load_game(given.checkpoint, dev, Encoding(task=TASK), "fp32", Compute(device="cpu"))
    reference = seconds_per_evaluation(game.model, game.corpus, np.arange(32), pad_to_128=True)
    table = by_stage(results, total).assign(reference_evaluations=lambda table: table["seconds"] / reference)
    write_table(given.output / "study.tsv", table.reset_index())
    print(f"\nA reference evaluation takes {reference:.1f} s on {torch.get_num_threads()} threads.\n{table.round(2)}")


if __name__ == "__main__":
    main()
