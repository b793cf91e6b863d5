"""Pooled masks, languages without labels, and several seeds, on a LoRA adapter with one head that harms them all."""

import shutil
import sys
from pathlib import Path

import numpy as np
import peft
import pytest
import tiny
import transformers
from studies import Study, run

import headprune
from headprune.artifacts.records import TransferChoice
from headprune.artifacts.tables import read_table, write_table

HEAD = (1, 2)
SETTINGS = {
    "model": "adapter",
    "source_language": "de",
    "unlabelled_languages": ["yo", "ig"],
    "methods": ["shapley", "pooled", "shrunk"],
    "shapley": {"samples": 128},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    base = tiny.planted_model(HEAD)
    tiny.save(base, folder / "base")
    adapted = peft.get_peft_model(
        base, peft.LoraConfig(r=2, target_modules=["intermediate.dense"], init_lora_weights=False)
    )
    adapted.peft_config["default"].base_model_name_or_path = "base"
    adapted.save_pretrained(folder / "adapter", save_embedding_layers=False)
    model = adapted.merge_and_unload().eval().requires_grad_(False)
    for seed, name in enumerate(["dev-en", "test-en", "dev-no", "test-no", "test-yo"]):
        tiny.write_tagged(folder / f"data/{name}.tsv", tiny.harmed_by(HEAD, model, 64, seed))
    study = Study(folder).configure(**SETTINGS)
    study.output = study.run("all", "results/tiny/export/ig")
    return study


def test_pooled_and_shrunk_masks_close_the_shared_head(study):
    summary = read_table(study.results / "summary.tsv")
    assert summary["method"].tolist() == SETTINGS["methods"] * 2
    assert (summary["score"] > 0.98).all() and (summary["delta"] > 0.02).all()
    values = [
        headprune.HeadScores.load(study.results / f"scores/{name}.parquet").values
        for name in ("shapley/en", "shapley/no", "pooled/no")
    ]
    np.testing.assert_allclose(values[2], np.mean(values[:2], 0))


def test_languages_without_labels_get_the_mask_that_helped_the_left_out_ones(study):
    assert TransferChoice.load(study.results / "unlabelled/choice.json").chosen == "pooled"
    chosen = read_table(study.results / "choices.tsv").query("chosen").set_index("language")
    assert chosen["transferred"].to_dict() == {"en": "", "no": "", "yo": "pooled", "ig": "pooled"}
    assert chosen.loc["yo", "score"] > 0.98 and np.isnan(chosen.loc["ig", "score"])
    assert "yo: Ship transferred" in study.output
    assert "Transferred, not tested" in (study.results / "report.html").read_text()


def test_the_export_is_a_plain_model_with_the_adapter_and_the_mask_in_it(study):
    load = transformers.AutoModelForTokenClassification.from_pretrained
    adapted = peft.PeftModel.from_pretrained(load(study.folder / "base"), study.folder / "adapter")
    (item,) = tiny.examples(1)
    with headprune.apply_mask(adapted, study.results / "masks/transferred/ig.json"):
        expected = tiny.stock_logits(adapted, item).detach()
    np.testing.assert_allclose(tiny.stock_logits(load(study.results / "export/ig"), item).detach(), expected, atol=1e-4)


def test_adding_a_language_samples_it_alone_and_without_labels_not_even_that(study):
    jobs = study.configure(**SETTINGS | {"unlabelled_languages": ["yo", "ig", "ha"]}).planned()
    assert jobs == {"transfer_mask:ha", "choose:ha", "tabulate_choices", "plot_table", "write_report", "all"}
    for split in ("dev", "test"):
        shutil.copy(study.folder / f"data/{split}-en.tsv", study.folder / f"data/{split}-zh.tsv")
    jobs = study.configure(**SETTINGS, languages=["en", "no", "zh"]).planned()
    assert {job for job in jobs if job.startswith("shapley")} == {"shapley:zh"}


def test_compare_gives_the_mean_the_spread_and_the_overlap(study, tmp_path):
    other = Path(shutil.copytree(study.results, tmp_path / "other", ignore=shutil.ignore_patterns("base_model")))
    summary, mask = read_table(other / "summary.tsv"), headprune.Mask.load(other / "masks/shapley/en.json")
    write_table(other / "summary.tsv", summary.assign(delta=summary["delta"] + 0.02))
    mask.gates[np.nonzero(mask.gates)[0][0], np.nonzero(mask.gates)[1][0]] = 0
    mask.save(other / "masks/shapley/en.json")
    command = [str(Path(sys.executable).with_name("headprune")), "compare", str(study.results)]
    assert "the same checkpoint" in run([*command, str(other), "--output", "seeds.tsv"], tmp_path)
    row = read_table(tmp_path / "seeds.tsv").iloc[0]
    expected = summary["delta"][0] + 0.01, np.std([0, 0.02], ddof=1), 1 - 1 / mask.pruned
    assert (row["delta"], row["sd"], row["jaccard"]) == pytest.approx(expected, abs=1e-5)
    assert "two or more" in run(command, tmp_path, fails=True)
