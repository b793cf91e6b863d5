"""What a run hands over is what it chose and tested, and a run that fails hands over nothing old."""

import signal
import subprocess
import time

import pandas as pd
import pytest
import tiny
import transformers
from studies import HARMFUL, environment

from headprune.artifacts.examples import Examples
from headprune.artifacts.tables import read_table


def examples_of(language, split):
    seed = 2 * list(HARMFUL).index(language) + (split == "test")
    return tiny.harmed_by(HARMFUL[language], tiny.planted_model(*HARMFUL.values()), 80, seed)


def test_the_export_is_the_chosen_option_and_scores_what_the_report_says(finished):
    finished.configure(languages=["no"], methods=["random"]).run("all", "export", "onnx")
    (row,) = read_table(finished.results / "choices.tsv").query("chosen").to_dict("records")
    exported = transformers.AutoModelForTokenClassification.from_pretrained(finished.results / "export/no")
    test = examples_of("no", "test")
    assert row["delta"] > 0
    assert tiny.stock_accuracy(exported, test) == pytest.approx(row["score"], abs=1e-5)
    assert (finished.results / "onnx/chosen/no/model.onnx").exists()
    assert not (finished.results / "outdated").exists()
    said = pd.Series([tiny.LABELS[index] for item in test for index in tiny.stock_logits(exported, item).argmax(-1)])
    due = pd.Series([label for item in test for label in item.labels])
    recall = read_table(finished.results / "analyses/by_label.tsv").set_index("label")["recall"]
    assert recall.to_dict() == pytest.approx((said == due).groupby(due).mean().to_dict(), abs=1e-5)
    assert f"<td>{100 * recall['NOUN']:.1f}</td></tr>" in (finished.results / "report.html").read_text()
    original = transformers.AutoModelForTokenClassification.from_pretrained(finished.folder / "model")
    answers = [[tiny.stock_logits(model, item).argmax(-1) for model in (original, exported)] for item in test]
    differing = [(item, *pair) for item, pair in zip(test, answers, strict=True) if not pair[0].equal(pair[1])][:5]
    shown = read_table(finished.results / "analyses/disagreements.tsv")
    assert shown["text"].tolist() == [" ".join(item.texts) for item, *_ in differing] != []
    item, before, after = differing[0]
    word = int((before != after).nonzero()[0])
    assert shown["answer"][0].startswith(f"{item.texts[word]} ({tiny.LABELS[after[word]]})")


def test_a_failed_run_leaves_no_old_report_in_place(finished):
    page = (finished.results / "report.html").read_bytes()
    with (finished.folder / "data/dev-no.tsv").open("a") as handle:
        handle.write("\nba\tNOUM\n")
    finished.run(fails=True)
    assert not [*finished.results.glob("*.html"), *finished.results.glob("*.tsv")]
    assert (finished.results / "outdated/report.html").read_bytes() == page


KILLER = """
import os, signal, transformers
transformers.PreTrainedTokenizerBase.save_pretrained = lambda *_, **__: os.killpg(os.getsid(0), signal.SIGKILL)
"""


def test_a_killed_export_leaves_nothing_behind(finished, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(KILLER)
    command = finished.command("results/tiny/export/no", "--cores", "1")
    env = environment({"PYTHONPATH": str(tmp_path)})
    killed = subprocess.run(command, cwd=finished.folder, env=env, start_new_session=True, capture_output=True)
    assert killed.returncode == -signal.SIGKILL
    for _ in range(100):
        if not (left := list((finished.results / "export").iterdir())):
            break
        time.sleep(0.1)
    assert not left


def test_nothing_is_fitted_to_a_test_text_and_the_test_stays_whole(finished):
    test, late = examples_of("no", "test"), examples_of("zh", "test")
    tiny.write_tagged(finished.folder / "data/dev-no.tsv", examples_of("no", "dev") + test[:7])
    tiny.write_tagged(finished.folder / "data/train.tsv", examples_of("en", "dev") + test[5:10] + late[:3])
    data = {"train": "data/train.tsv", "dev": "data/dev-{lang}.tsv", "test": "data/test-{lang}.tsv"}
    settings = {"data": data, "finetune": {"steps": 1}, "dev_size": 512}
    files = [f"results/tiny/examples/{name}.parquet" for name in ("train/en", "dev/no", "test/no", "test/zh")]
    output = finished.configure(languages=["no"], **settings).run(*files[:3])
    train, dev, tested = (Examples.load(finished.folder / file).items for file in files[:3])
    assert tested == test
    assert not set(test) & {*train, *dev}
    assert "7 of 87 dev examples repeat" in output
    assert "5 of 88 training examples repeat" in output
    # A language that comes later retrains nothing, and is not tested on what was learnt.
    assert "rule read_train" not in finished.configure(languages=["no", "zh"], **settings).run(*files)
    assert Examples.load(finished.folder / files[3]).items == late[3:]


def test_a_command_stays_short_with_300_languages(finished):
    languages = [f"a-language-with-a-long-name-{index}" for index in range(300)]
    for language in languages:
        for split in ("dev", "test"):
            (finished.folder / f"data/{split}-{language}.tsv").symlink_to(f"{split}-no.tsv")
    output = finished.configure(languages=languages, methods=["random"]).run("-n", "--printshellcmds")
    commands = [line for line in output.splitlines() if "headprune.workflow.launch" in line]
    assert any("write_report.py" in command and "@.snakemake" in command for command in commands)
    assert max(map(len, commands)) < 64_000


def test_a_job_reads_its_arguments_from_a_file(finished, tmp_path, monkeypatch):
    expected = (finished.results / "summary.tsv").read_text()
    shorter = "import sys\nif 'snakemake' in sys.orig_argv:\n from headprune.workflow import launch\n"
    (tmp_path / "sitecustomize.py").write_text(shorter + " launch._LONGEST_ARGUMENT = 0\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    finished.run("results/tiny/summary.tsv", "--force", "--allowed-rules", "summarise")
    assert list(finished.folder.glob(".snakemake/headprune/arguments/*.json"))
    assert (finished.results / "summary.tsv").read_text() == expected
