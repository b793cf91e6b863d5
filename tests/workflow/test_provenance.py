"""Results carry what they were made from, wherever the study is copied or moved."""

import os
import shutil

import pytest
import tiny
from studies import Study

from headprune.artifacts.tables import read_table


def test_a_copy_without_snakemakes_records_redoes_just_what_changed(finished, tmp_path):
    copy = finished.copy_to(tmp_path / "copy")
    shutil.rmtree(copy.folder / ".snakemake")
    assert copy.planned() == set()
    assert {"shapley:en", "summarise", "write_report"} <= copy.configure(metric="macro_f1").planned()
    assert "sample_test:en" not in copy.configure(dev_size=32).planned() >= {"sample_dev:en", "shapley:no"}
    tiny.save(tiny.model(seed=5), copy.folder / "model")
    assert {"fetch_model", "shapley:en", "evaluate:no"} <= copy.configure().planned()


def test_results_of_unknown_origin_are_made_again(finished, tmp_path):
    copy = finished.copy_to(tmp_path / "copy")
    shutil.rmtree(copy.results / "state/jobs")
    assert {"fetch_model", "shapley:en", "write_report"} <= copy.planned()


def test_what_changes_no_result_runs_nothing(finished, tmp_path):
    (finished.folder / "model/notes.txt").write_text("the second try")
    # Snakemake compares small files by their contents, and large ones by their dates alone.
    os.utime(finished.folder / "data/dev-en.tsv")
    finished.configure(shapley={"permutations": 7, "bounds": "bernstein"})
    moved = Study(finished.folder.rename(tmp_path / "moved"))
    try:
        assert moved.planned("--max-checksum-file-size", "1") <= {"write_report", "all"}
        assert (moved.results / "base_model/model.safetensors").exists()
    finally:
        moved.folder.rename(finished.folder)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda table: table.query("language == 'en'"), "differ in the languages no"),
        (lambda table: table.assign(metric="macro_f1"), "holds macro_f1"),
    ],
)
def test_the_report_refuses_another_studys_summary(finished, edit, message):
    path = finished.results / "summary.tsv"
    edit(read_table(path)).to_csv(path, sep="\t", index=False)
    assert message in finished.run("results/tiny/report.html", "--allowed-rules", "write_report", fails=True)


def test_a_removed_languages_files_are_pointed_out(finished):
    output = finished.configure(languages=["en"]).run("results/tiny/summary.tsv")
    assert "still holds files of no" in output


def test_a_data_folder_may_have_braces_in_its_name(finished):
    (finished.folder / "data").rename(finished.folder / "data {v2}")
    output = finished.configure(data={"folder": "data {v2}"}).run("results/tiny/examples/dev/en.parquet")
    assert "rule sample_dev" in output
