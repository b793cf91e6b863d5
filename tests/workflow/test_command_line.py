"""`headprune init`, `check` and `run`, from a built wheel outside the checkout."""

import os
import re
import sys
from pathlib import Path

import pytest
import tiny
from studies import ROOT, Study, run

from headprune.cli import split_file
from headprune.workflow.starting import with_defaults


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The installed wheel. Its folder comes before the checkout on the path, which lends only the dependencies."""
    target = tmp_path_factory.mktemp("site")
    run(
        [
            sys.executable,
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--no-build-isolation",
            "--target",
            str(target),
            str(ROOT),
        ],
        target,
    )
    return target


@pytest.fixture
def headprune(site):
    def call(folder, *arguments, fails=False):
        return run([sys.executable, str(site / "bin/headprune"), *arguments], folder, fails, {"PYTHONPATH": str(site)})

    return call


def test_init_writes_a_config_and_never_overwrites(headprune, tmp_path):
    headprune(tmp_path, "init")
    assert "data.train: no file matches 'data/train-en.tsv'" in headprune(tmp_path, "check", "config.yaml", fails=True)
    (tmp_path / "config.yaml").write_text("mine")
    assert "exists" in headprune(tmp_path, "init", fails=True)
    assert (tmp_path / "config.yaml").read_text() == "mine"


def test_check_says_what_it_understood_and_run_works_in_any_folder(headprune, tmp_path):
    study = Study.create(tmp_path, languages=["zh"], methods=["random"], selection={"count": 1}, dev_size=512)
    with (tmp_path / "data/dev-zh.tsv").open("a") as handle:
        handle.write("\n" + "ba\tNOUN\n" * 70)
    output = headprune(tmp_path, "check", "study.yaml")
    for part in (
        "bert, 3 layers of 4 heads",
        "zh dev: 81 rows read, 81 used",
        "6 truncated",
        "used whole",
        "Estimated time",
    ):
        assert part in output
    assert not study.results.exists()
    assert "dev: 81 rows read, 9 used" in headprune(tmp_path, "check", "--config", "dev_size=9", "study.yaml")
    labels = "results/tiny/labels.json"
    assert "headprune/bundled/Snakefile" in headprune(
        tmp_path, "run", "--verbose", "--cores", "2", "study.yaml", labels
    )
    assert (tmp_path / labels).exists()


def test_check_names_every_languages_problem(headprune, tmp_path):
    Study.create(tmp_path)
    for language in ("en", "no"):
        (tmp_path / f"data/test-{language}.tsv").write_text("ba\tNOUN\nde\tVERBB\n")
    output = headprune(tmp_path, "check", "study.yaml", fails=True)
    assert all(f"test-{language}.tsv, line" in output for language in ("en", "no"))


@pytest.mark.parametrize(
    ("given", "added"),
    [
        ([], ["--cores", "all", "--resources", "gpu=1"]),
        (["-c2", "--resources", "gpu=2"], []),
        (["--executor=slurm"], []),
    ],
)
def test_defaults_give_way_to_the_users_options(given, added):
    assert with_defaults(given, ROOT) == [*given, "--rerun-incomplete", *added]


def test_the_bundled_profile_is_found_by_name():
    assert Path(with_defaults(["--profile", "slurm"], ROOT)[1], "config.yaml").is_file()


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (["study.yaml", "export", "-n"], ["export", "-n"]),
        (["--cores", "4", "study.yaml", "export"], ["export", "--cores", "4"]),
        (["--config", "model=a.json", "study.yaml"], ["--config", "model=a.json"]),
    ],
)
def test_options_may_come_before_the_file(words, options):
    assert split_file(words) == (Path("study.yaml"), options)


def code_blocks(page):
    return re.findall(
        r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def run_blocks(blocks, site, folder):
    """Each block's output, by its code. Installing is left out, since the wheel's fixture has done that."""
    env = {"PYTHONPATH": str(site), "PATH": f"{site / 'bin'}:{os.environ['PATH']}"}
    outputs = {}
    for kind, code in blocks:
        script = re.sub(r"(?m)^pip install .*", "", code)
        outputs[code] = run(
            ["bash", "-ec", script] if kind == "sh" else [sys.executable, "-c", script], folder, env=env
        )
    return outputs


def output_of(outputs, words):
    (found,) = (output for code, output in outputs.items() if words in code)
    return found


def test_the_walk_through_and_the_readme_run_as_they_are_written_and_the_run_is_brief(site, tmp_path):
    model = tiny.model("xlm-roberta")
    model.config.id2label = dict(enumerate(["B-LOC", "B-PER", "O"]))
    model.config.label2id = {name: index for index, name in model.config.id2label.items()}
    tiny.save(model, tmp_path / "my-tagger")
    tiny.save(tiny.model(task=tiny.TEXTS), tmp_path / "my-classifier")
    outputs = run_blocks(code_blocks("docs/walkthrough.md"), site, tmp_path)
    ran = output_of(outputs, "headprune run")
    assert len(ran.splitlines()) < 60 and "jobid" not in ran
    assert re.search(r"jobs done.*\] .*\n(.*\n)*What to ship:\n  de: ", ran)
    assert (tmp_path / "results/places/export/de/model.safetensors").exists()
    label = output_of(outputs, "import onnxruntime").strip()
    assert label in tiny.LABELS and output_of(outputs, "headprune predict").splitlines()[-1] == label
    spans = re.findall(r"^(\S+) (?:LOC|PER) (\d+) (\d+)$", output_of(outputs, "span.text"), re.MULTILINE)
    assert spans and all("Anna fährt nach Kiel."[int(start) : int(end)] == text for text, start, end in spans)

    # The README's first block is the demo and these tests. Its second one finds its work done above.
    _, way_in = code_blocks("README.md")
    (output,) = run_blocks([way_in], site, tmp_path).values()
    assert "Wrote small" in output and output.splitlines()[-1] in tiny.LABELS


def test_the_readmes_demo_runs_on_a_tiny_model(headprune, tmp_path):
    demo = re.match(r"make run .*\nmake test", code_blocks("README.md")[0][1])
    assert demo and "headprune run config.yaml" in run(["make", "--dry-run", "run"], ROOT)
    tiny.save(tiny.model().base_model, tmp_path / "model")
    changes = ["model=model", "finetune={steps: 4}", "compact={steps: 8}", "languages=[hi]"]
    output = headprune(tmp_path, "run", str(ROOT / "config.yaml"), "--config", *changes)
    assert re.search(r"What to ship:\n  hi: (.*\n)*.* ms .* results/demo/compact/hi\n(.*\n)*  hi, by shapley: ", output)


def test_check_counts_only_the_work_that_is_left(finished):
    assert "Everything is up to date" in finished.check()
    total = re.search(r"^total +(\d+)", finished.configure(bootstrap={"resamples": 500}).run("-n"), re.MULTILINE)[1]
    assert f"for the {total} jobs to do" in finished.check()


def test_a_deleted_intermediate_file_is_named_without_a_traceback(finished, headprune):
    (finished.results / "diagnostics/en.json").unlink()
    output = headprune(finished.folder, "run", "study.yaml")
    assert "diagnostics/en.json" in output and "Traceback" not in output
