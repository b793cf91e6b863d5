"""What was written against a release, or stored by one, keeps working. Files in tests/released/ are never remade."""

import inspect
import json
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import tiny
import torch
from table_game import MarginGame, TableGame, population

import headprune
from headprune.artifacts.examples import Examples
from headprune.artifacts.masks import mask_fingerprint
from headprune.artifacts.outcomes import UNPRUNED, AnswerStore, Condition, Outcomes
from headprune.artifacts.records import AttentionView, Choice, DevAnswers, Diagnostics, TransferChoice
from headprune.artifacts.sampling_state import SamplingState
from headprune.compact.onnx import Served
from headprune.config.blocks import Finetune, Shapley
from headprune.config.loading import section_of
from headprune.models.checkpoints import load_tokenizer
from headprune.scoring.flip import flip
from headprune.scoring.guided import guided
from headprune.scoring.permutation import permutation
from headprune.scoring.sampling import Sampler
from headprune.scoring.shapley import open_sampling_state
from headprune.training.finetuning import finetune, tuned_model
from headprune.workflow.provenance import JobRecord

RELEASED = Path(__file__).parents[1] / "released"
STORED = pytest.mark.parametrize("folder", [RELEASED / "formats-1"], ids=lambda folder: folder.name)


def fixed_model():
    """Its weights owe nothing to a random generator, which may change with torch."""
    model = tiny.model()
    for _, weight in sorted(model.named_parameters()):
        weight.copy_((torch.arange(weight.numel()) * 7 % 23 - 11).view_as(weight) / 64)
    return model


def sampled(estimator, state):
    table, words = population(np.array([0.9, -0.7, 0.15, -0.08, 0.0]), kinds=20)
    game = TableGame(table, words, np.arange(20))
    return estimator(Sampler(game, 0.5, 0, state), Shapley(samples=60, permutations=4)), game.flops


def config_keys(section, prefix=""):
    for name, field in section.model_fields.items():
        yield prefix + name
        if inner := section_of(field.annotation):
            yield from config_keys(inner, f"{prefix}{name}.")


@STORED
def test_a_stored_mask_still_fits_its_model(folder):
    model, inputs = fixed_model(), tiny.tokenizer()(["ba de ki"], return_tensors="pt")
    expected = tiny.with_scaled_columns(model, tiny.gates_with((1, 2)))(**inputs).logits
    assert not torch.equal(model(**inputs).logits, expected)
    with headprune.apply_mask(model, folder / "mask.json"):
        torch.testing.assert_close(model(**inputs).logits, expected, atol=1e-6, rtol=0)
    mask = headprune.Mask.load(folder / "mask.json")
    assert mask.about == {"method": "random"}
    np.testing.assert_array_equal(mask.replicates, [tiny.gates_with((0, 3))])


def test_a_stored_mask_with_neurons_and_an_output_layer_opens_whole():
    model, inputs = fixed_model(), tiny.tokenizer()(["ba de ki"], return_tensors="pt")
    mask = headprune.Mask.load(RELEASED / "formats-2/mask.json")
    assert (mask.neurons[2, :3].tolist(), mask.output.bias.tolist()) == ([0, 0.5, 1], [1, 0, -1])
    assert (mask.output.weight[1, 2], mask.label_piece) == (0.25, "first_nonblank")
    with headprune.apply_mask(model, mask):
        gated = model(**inputs).logits
    torch.testing.assert_close(gated, tiny.with_edited_weights(model, mask)(**inputs).logits)


@STORED
def test_stored_scores_open_whole(folder):
    scores = headprune.HeadScores.load(folder / "scores.parquet")
    assert (scores.method, scores.about, scores.model.layout.shape) == ("shapley", {"flops": 5.0}, (3, 4))
    assert scores.values.tolist() == [head / 8 - 0.5 for head in range(12)]
    address = {"stack": "encoder", "layer": 1, "head": 2}
    row = address | {"value": 0.25, "lower": -0.75, "upper": 1.25, "samples": 6, "source": "exact"}
    assert row.items() <= scores.table.iloc[6].to_dict().items()


@STORED
@pytest.mark.parametrize("estimator", [flip, permutation])
def test_stored_sampling_state_replays_to_the_same_table_without_measuring(folder, estimator, tmp_path):
    """State holds measurements but not their draws, so other draws from the same seed would misread it."""
    resumed, measured = sampled(estimator, SamplingState(Path(shutil.copy(folder / "state.npz", tmp_path))))
    assert measured == 0
    pd.testing.assert_frame_equal(resumed, sampled(estimator, SamplingState())[0])


@STORED
def test_stored_examples_and_outcomes_open_whole(folder):
    examples, outcomes = Examples.load(folder / "examples.parquet"), Outcomes.load(folder / "outcomes.parquet")
    assert examples == Examples([headprune.Example(("ba", "一"), ("NOUN", "VERB"))], ["a notice"])
    assert (outcomes.language, outcomes.labels, outcomes.gold[0].tolist()) == ("zh", tiny.LABELS, [0, 1])
    predicted = {run: ids[0].tolist() for run, ids in outcomes.predicted.items()}
    assert predicted == {UNPRUNED: [0, 2], Condition("shapley", "zh", 1): [0, 1]}


def test_stored_scores_keep_their_examples_shares():
    scores = headprune.HeadScores.load(RELEASED / "formats-2/scores.parquet")
    np.testing.assert_array_equal(scores.shares, np.arange(24).reshape(12, 2) / 32)


def test_a_stored_mask_with_tuned_weights_gives_the_tuned_models_logits():
    model, tuned, inputs = fixed_model(), fixed_model(), tiny.tokenizer()(["ba de ki"], return_tensors="pt")
    tuned.classifier.bias.copy_(torch.tensor([1, 0, -1]))
    with headprune.apply_mask(model, RELEASED / "formats-3/mask.json"):
        torch.testing.assert_close(model(**inputs).logits, tuned(**inputs).logits)


def test_stored_smooth_scores_open_whole():
    scores = headprune.HeadScores.load(RELEASED / "formats-3/scores.parquet")
    assert scores.is_smooth and scores.measured.all()
    assert scores.table.iloc[6][["value", "upper_fixed", "game"]].tolist() == [0.25, 0.75, "smooth_accuracy"]


def test_a_stored_compact_model_answers_from_its_file_and_from_its_weights():
    small = headprune.CompactModel.load(RELEASED / "formats-3/compact")
    expected = json.loads((RELEASED / "formats-3/logits.json").read_text())
    with torch.no_grad():
        trainable = small.model(**small.tokenizer("ba de ki", return_tensors="pt")).logits
    served = Served(RELEASED / "formats-3/compact").logits(small.tokenizer("ba de ki", return_tensors="np"))
    np.testing.assert_allclose(np.stack([trainable, served]), [expected] * 2, atol=5e-3)


def test_stored_guided_state_replays_to_the_same_table_without_measuring(tmp_path):
    def run(state):
        game = MarginGame(np.array([0.6, -0.5, 0.15, -0.1, 0.05, -0.03, 0, 0]), np.arange(20))
        return guided(Sampler(game, 0.5, 0, state), Shapley(samples=60)), game.flops

    resumed, measured = run(SamplingState(Path(shutil.copy(RELEASED / "formats-2/guided-state.npz", tmp_path))))
    assert measured == 0
    pd.testing.assert_frame_equal(resumed, run(SamplingState())[0])


def test_stored_test_answers_are_found_by_their_mask():
    mask = headprune.Mask.load(RELEASED / "formats-2/mask.json")
    answers = AnswerStore(RELEASED / "formats-2/answers").load(mask_fingerprint(mask))
    assert {row: ids.tolist() for row, ids in answers.items()} == {0: [0, 2], 5: [1]}


def test_stored_choices_open_whole():
    folder = RELEASED / "formats-2"
    answers, choice = DevAnswers.load(folder / "dev-answers.json"), Choice.load(folder / "choice.json")
    assert (answers.gold, answers.groups, answers.predicted) == ([[1], [0]], [0, 0], {"output_bias": {1: [0]}})
    assert (choice.examples, choice.options[choice.chosen].highest_gain) == (2, 0.25)
    assert TransferChoice.load(folder / "transfer.json") == TransferChoice(
        chosen="pooled", gains={"pooled": {"ur": 0.125}}
    )


def test_a_stored_job_record_still_vouches_for_its_results(monkeypatch):
    monkeypatch.chdir(RELEASED / "formats-2/job")
    record = JobRecord(Path("state"), ["output.txt"])
    assert record.matches('{"seed":0}') and not record.matches('{"seed":1}')


def test_state_is_still_looked_for_under_its_released_name(tmp_path):
    sentences = [headprune.Example(("ba", "一二", "de"), tuple(tiny.LABELS))] * 2
    game, folder = tiny.game(fixed_model(), sentences), tmp_path / "model"
    assert (
        open_sampling_state(tmp_path / "zh.shapley", game, "weights", Shapley(), 0).path.name
        == "zh.shapley-b0a350e887fb74d9.npz"
    )
    tiny.save(game.model, folder)
    with mock.patch("headprune.training.finetuning.model_fingerprint", return_value="weights"):
        tuned_model(folder, sentences, tiny.LABELS, game.corpus.encoding, Finetune(steps=1), 0, game.device, tmp_path)
    assert [path.name for path in tmp_path.glob("*.pt")] == ["finetune-f38a08d27ae828e7.pt"]


def test_stored_records_that_say_pieces_open_whole():
    view, found = (
        AttentionView.load(RELEASED / "formats-1/view.json"),
        Diagnostics.load(RELEASED / "formats-1/diagnostics.json"),
    )
    assert (view.tokens, found.dev.tokens, found.warnings) == (["ba", "de"], 9, ["a warning"])


@pytest.mark.parametrize(
    ("name", "positional", "keywords"),
    [
        ("Pruner", "model tokenizer", "metric label_piece max_length seed"),
        ("Pruner.score", "self dev method", ""),
        ("Pruner.select", "self scores dev", "precision"),
        ("Pruner.fit", "self dev option", "on precision"),
        ("Pruner.evaluate", "self mask test", "precision"),
        ("apply_mask", "model mask", ""),
        ("apply_masks", "model masks", ""),
        ("Example", "texts labels", ""),
        ("Gain", "pruned baseline score delta ci_low ci_high p_value", ""),
        ("Mask.load", "path", ""),
        ("Mask.save", "self path", ""),
        ("HeadScores.load", "path", ""),
        ("HeadScores.save", "self path", ""),
        ("HeadScores.plot", "self mask", ""),
    ],
)
def test_released_calls_still_bind(name, positional, keywords):
    owner, _, method = name.partition(".")
    function = getattr(headprune, owner)
    bind = inspect.signature(getattr(function, method) if method else function).bind
    by_name = {argument: argument for argument in (*positional.split(), *keywords.split())}
    assert bind(*positional.split(), **{key: key for key in keywords.split()}).arguments == by_name
    assert bind(**by_name).arguments == by_name


def test_a_stored_compact_mask_and_its_folder_still_give_their_logits():
    folder, model = RELEASED / "formats-2/compact", fixed_model()
    expected = np.array(json.loads((folder / "logits.json").read_text()))
    with headprune.apply_mask(model, folder / "mask.json"):
        np.testing.assert_allclose(
            model(**tiny.tokenizer()("ba de ki", return_tensors="pt")).logits, expected, atol=1e-4
        )
    inputs = load_tokenizer(folder / "served")("ba de ki", return_tensors="np")
    np.testing.assert_allclose(Served(folder / "served").logits(inputs), expected, atol=1e-4)


def test_stored_training_state_resumes(tmp_path, caplog):
    caplog.set_level("INFO")
    tuned = []
    for state in (Path(shutil.copy(RELEASED / "formats-2/training-state.pt", tmp_path)), None):
        model = fixed_model()
        model.classifier.requires_grad_()
        corpus = tiny.game(model, tiny.examples(12)).corpus
        finetune(model, corpus, Finetune(steps=6, batch_size=4, learning_rate=0.01, precision="fp32"), 0, state)
        tuned.append(model.classifier.weight)
    assert "after step 3" in caplog.text
    torch.testing.assert_close(*tuned)
