"""Translation with every kind of attention gated: roles, the L0 sweep and the comparison of methods."""

import pytest
import sacrebleu
import tiny
import tiny_text
import transformers
from scipy import stats
from studies import Study

import headprune
from headprune.artifacts.examples import Examples
from headprune.artifacts.outcomes import UNPRUNED, Outcomes
from headprune.artifacts.tables import read_table

SETTINGS = {
    "task": "translation",
    "languages": ["de"],
    "data": {"folder": "data", "aligned": True},
    "methods": ["shapley", "lrp"],
    "shapley": {"samples": 16, "screen_samples": 16},
    "generation": {"max_new_tokens": 8},
    "analyses": {"comparison": True, "curves": True, "curve_points": 3, "curve_permutations": None},
    "roles": {"trees": {"en": "trees"}, "folder": "data"},
    "l0": {"lambdas": [5], "steps": 80, "batch_size": 4, "attention": "all", "learning_rate": 0.01},
    "bootstrap": {"resamples": 200},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("translation")
    model = tiny_text.model("t5")
    model.encoder.block[0].layer[0].SelfAttention.relative_attention_bias.weight[1, 2] = 100
    tiny.save(model, folder / "model")
    (folder / "data").mkdir()
    english = tiny_text.sentences(70)
    # The test files repeat five training sentences.
    for split, rows in {"train": slice(0, 30), "test": slice(25, 55), "dev": slice(55, 70)}.items():
        (folder / f"data/{split}-en.txt").write_text("\n".join(english[rows]))
        (folder / f"data/{split}-de.txt").write_text("\n".join(f"ba de ki lo {text}" for text in english[rows]))
    lines = [
        "".join(f"{at + 1}\t{word}\t_\tX\t_\t_\t{at}\tobj\t_\t_\n" for at, word in enumerate(text.split()))
        for text in english
    ]
    (folder / "data/trees.conllu").write_text("\n".join(lines))
    study = Study(folder).configure(**SETTINGS)
    study.run()
    return study


def test_no_test_sentence_was_trained_on(study):
    train, test = (Examples.load(study.results / f"examples/{split}/de.parquet").items for split in ("train", "test"))
    assert (len(train), len(test)) == (25, 30)
    assert not {item.texts for item in train} & {item.texts for item in test}


def test_the_sweep_closes_heads_and_reports_sacrebleus_score(study):
    table = read_table(study.results / "l0.tsv")
    assert list(table)[:3] == ["lambda", "heads_kept", "bleu"]
    assert table["lambda"].tolist() == [0, 5]
    assert table["heads_kept"][0] > table["heads_kept"][1] == table["cross_kept"][1] == 0
    assert table[["positional_heads", "positional_kept"]].to_numpy()[1].tolist() == [2, 0]
    outcomes = Outcomes.load(study.results / "l0/de/0/outcomes.parquet")
    said, gold = ([text for (text,) in texts] for texts in (outcomes.predicted[UNPRUNED], outcomes.gold))
    assert 0 < table["bleu"][0] == pytest.approx(sacrebleu.corpus_bleu(said, [gold]).score, abs=1e-3)


def test_a_runs_mask_fits_its_checkpoint_and_not_the_original(study):
    load, folder = transformers.AutoModelForSeq2SeqLM.from_pretrained, study.results / "l0/de/5"
    with headprune.apply_mask(load(folder / "checkpoint"), folder / "mask.json"):
        pass
    with (
        pytest.raises(headprune.InputError, match="other weights"),
        headprune.apply_mask(load(study.folder / "model"), folder / "mask.json"),
    ):
        pass


def test_the_comparison_is_scipys_and_roles_are_on_the_map(study):
    values = [
        headprune.HeadScores.load(study.results / f"scores/{name}/de.parquet").values for name in ("shapley", "lrp")
    ]
    row = read_table(study.results / "analyses/comparison.tsv").query("method == 'lrp' and other == 'shapley'")
    assert row["rho"].item() == pytest.approx(stats.spearmanr(*values).statistic, abs=1e-5)
    assert row["flops"].item() > 0
    hovers = (study.results / "figures/maps.svg").read_text().split("<title>")
    assert "positional" in next(text for text in hovers if text.startswith("de, encoder layer 0, head 2")).split("<")[0]


def test_the_report_counts_roles_among_the_heads_that_were_examined(study):
    roles = read_table(study.results / "roles/en.tsv")["roles"]
    counts = f"{roles.astype(bool).sum()} of the encoder's {len(roles)} heads have a role"
    assert counts in (study.results / "report.html").read_text()


def test_a_new_lambda_is_one_more_training_job_and_frozen_weights_leave_no_checkpoint(study):
    study.configure(**SETTINGS | {"l0": SETTINGS["l0"] | {"lambdas": [5, 0.5]}})
    assert study.run("-n").count("rule train_l0:") == 1
    study.configure(**SETTINGS | {"l0": {"lambdas": [7], "steps": 80, "train_weights": False}})
    study.run("results/tiny/l0/de/7/mask.json")
    folder = study.results / "l0/de/7"
    assert [path.name for path in folder.iterdir()] == ["mask.json"]
    assert headprune.Mask.load(folder / "mask.json").gates.sum(1).tolist() == [0] * 2 + [4] * 4


def test_check_reads_every_source(study):
    output = study.check()
    assert all(
        part in output for part in ("5 of 30 training examples", "de test: 30 rows read, 30 used", "en trees: 70")
    )
