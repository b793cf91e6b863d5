import re
from pathlib import Path

import pytest

from headprune.config.loading import load_study
from headprune.config.reference import reference
from headprune.config.sources import find_source
from headprune.errors import InputError

ROOT = Path(__file__).parents[2]
MINIMAL = "name: 2.10\ntask: text_classification\nmodel: m\nlanguages: [no, en]\ndata: {dev: d, test: t, train: x}\n"


def load(tmp_path, extra="", text=MINIMAL, **overrides):
    (tmp_path / "study.yaml").write_text(text + extra, encoding="utf-8-sig")
    return load_study([tmp_path / "study.yaml"], overrides)


def test_yaml_does_not_guess_types(tmp_path):
    study = load(tmp_path, "finetune: {learning_rate: 1e-5}\ntest_size: null\nallow_pickle: yes\n")
    assert (study.name, study.languages, study.finetune.learning_rate) == ("2.10", ["no", "en"], 1e-5)
    assert (study.test_size, study.allow_pickle) == (None, True)


def test_a_minimal_config_gets_neutral_defaults(tmp_path):
    study = load(tmp_path)
    assert (study.finetune, study.dev_size, study.test_precision, study.shapley.estimator) == (
        None,
        512,
        "fp32",
        "smooth",
    )


def test_overrides_merge_key_by_key(tmp_path):
    study = load(tmp_path, data={"dev": "other", "train": "null"}, shapley={"samples": "64"})
    assert (study.data.dev, study.data.test, study.data.train, study.shapley.samples) == ("other", "t", None, 64)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("bootstrap: {resamples: 100, alpha: 0.01}\n", "set bootstrap.resamples to 200 or more"),
        ("unlabelled_languages: [en]\n", "'en' is in both"),
        ("methods: [pooled]\n", "needs shapley"),
        ("dev_sise: 3\n", "line 6: unknown key 'dev_sise'. Did you mean 'dev_size'?"),
        ("shapley:\n  estimater: flip\n", "line 7: unknown key 'shapley.estimater'. Did you mean 'estimator'?"),
        ("estimator: flip\n", "shapley.estimator"),
        ("methods: [shaply]\n", "line 6: methods.0 is 'shaply'. Input should be 'shapley'"),
        ("dev_size: -1\n", "line 6: dev_size is '-1'"),
        ("model: other\n", "line 6: the key 'model' is given twice"),
        ("source_language: ../en\n", "use letters, digits"),
        ("selection: {rule: count}\n", "needs selection.count"),
        ("selection: {rule: best_prefix, count: 3}\n", "would ignore selection.count"),
        ("metric: entity_f1\n", "needs task token_classification"),
        ("analyses: {curves: [zh]}\n", "analyses.curves names 'zh'"),
        ("seed: [1\n", "line 6"),
        ("a: &a [*a]\n", "nested aliases"),
    ],
)
def test_mistakes_name_the_place_and_the_cure(tmp_path, extra, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        load(tmp_path, extra)
    assert "study.yaml" in str(caught.value)


def test_a_missing_key_is_named(tmp_path):
    with pytest.raises(InputError, match="the key 'model' is missing"):
        load(tmp_path, text=MINIMAL.replace("model: m\n", ""))


def test_one_key_turns_the_hub_into_a_folder(tmp_path):
    example = [ROOT / "examples/udpos.yaml"]
    source = find_source(load_study(example).data, "dev", "zh", [tmp_path])
    assert (source.hub, source.subset, source.files) == ("google/xtreme", "udpos.Chinese", [])
    (tmp_path / "ud [2]").mkdir()
    (tmp_path / "ud [2]/dev-zh.conllu").touch()
    local = load_study(example, {"data": {"folder": "ud [2]"}}).data
    assert find_source(local, "dev", "zh", [tmp_path]).files == [str(tmp_path / "ud [2]/dev-zh.conllu")]
    with pytest.raises(InputError, match=r"data.folder: no file matches .*dev-ar"):
        find_source(local, "dev", "ar", [tmp_path])


@pytest.mark.parametrize(
    "path",
    [ROOT / "config.yaml", ROOT / "src/headprune/config/starter.yaml", *ROOT.glob("examples/*.yaml")],
    ids=lambda path: path.name,
)
def test_shipped_configs_are_valid(path):
    assert load_study([path]).languages


def test_the_configuration_page_is_current():
    assert (ROOT / "docs/configuration.md").read_text(encoding="utf-8") == reference(), "run `make docs`"
