"""`headprune init`, `check` and `run`, from a built wheel outside the checkout."""

import sys
from pathlib import Path

import pytest
from studies import ROOT, Study, run

from headprune.cli import with_defaults


@pytest.fixture(scope="module")
def headprune(tmp_path_factory):
    """Runs the wheel's command. Its folder comes before the checkout on the path, and lends only the dependencies."""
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

    def call(folder, *arguments, fails=False):
        return run(
            [sys.executable, str(target / "bin/headprune"), *arguments], folder, fails, {"PYTHONPATH": str(target)}
        )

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
    assert "headprune/bundled/Snakefile" in headprune(tmp_path, "run", "study.yaml")
    assert "6 words lie past the length limit" in (study.results / "report.html").read_text()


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
