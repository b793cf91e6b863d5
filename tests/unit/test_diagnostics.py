import numpy as np
import pytest
import tiny

from headprune.artifacts.examples import Example, Examples
from headprune.artifacts.records import DevAnswers
from headprune.config.blocks import Encoding
from headprune.engines.method_input import MethodInput
from headprune.evaluation.diagnostics import (
    at_chance,
    coverage,
    dev_far_above_test,
    diagnose,
    lost_text,
)
from headprune.evaluation.testing import evaluate
from headprune.training.refits import as_it_is, label_piece

NLI = ["entailment", "neutral", "contradiction"]


def answers(right, order=(0, 1, 2)):
    random = np.random.default_rng(0)
    gold = random.integers(3, size=(500, 1))
    said = np.where(random.random((500, 1)) < right, gold, random.integers(3, size=(500, 1)))
    return list(np.array(order)[said]), list(gold)


def test_a_working_model_gets_no_warning():
    assert at_chance(*answers(0.4), NLI) == []


def test_a_guessing_model_is_called_out_without_a_label_order():
    (warning,) = at_chance(*answers(0), NLI)
    assert "no better than chance" in warning
    assert "set labels" not in warning


@pytest.mark.parametrize(
    ("order", "names"),
    [((2, 1, 0), "contradiction, neutral, entailment"), ((1, 2, 0), "contradiction, entailment, neutral")],
)
def test_another_label_order_is_suggested(order, names):
    assert f"labels: [{names}]" in at_chance(*answers(0.8, order), NLI)[0]


def test_a_dev_score_far_above_the_test_score_is_a_warning_unless_it_is_noise():
    assert "trained on the dev set" in dev_far_above_test(0.99, 0.75, 256, 256)[0]
    assert dev_far_above_test(0.85, 0.7, 20, 20) == dev_far_above_test(0.78, 0.75, 9000, 9000) == []


@pytest.mark.parametrize("word", ["一二", "ba"])
def test_bare_markers_are_reported_with_the_score_under_the_other_setting(word):
    model = tiny.planted_model()
    dev, test = (
        Examples(
            [
                Example((word, word, *item.texts[:2]), ("ADJ", "VERB", *item.labels[:2]))
                for item in tiny.examples(20, seed=seed)
            ]
        )
        for seed in (0, 1)
    )

    def game_for(examples, encoding):
        return tiny.game(model, examples.items, label_piece=encoding.label_piece)

    encoding = Encoding(task=tiny.TAGGING)
    given, outcomes = MethodInput(game_for(dev, encoding), 0), evaluate(game_for(test, encoding), "zh", {})
    answers = {"unpruned": as_it_is(given).held_out, "label_piece": label_piece(given).held_out}
    found = diagnose(game_for, dev, test, outcomes, encoding, "accuracy", DevAnswers.of(given.game.corpus, answers))
    about_markers = [warning for warning in found.warnings if "bare word marker" in warning]
    assert len(about_markers) == (word != "ba")
    other = tiny.game(model, test.items, label_piece="first_nonblank").score(tiny.gates_with()[None], "accuracy")[0]
    assert all("first_nonblank" in warning and f"and {100 * other:.1f} on test" in warning for warning in about_markers)


def test_words_past_the_length_limit_are_counted_in_a_warning():
    examples = Examples([Example(("ba",) * 20, ("NOUN",) * 20)])
    seen = coverage(examples, tiny.game(tiny.model(), examples.items, max_length=16).corpus)
    assert "6 words count as wrong, since they lie past the length limit" in lost_text("dev", seen, per_token=True)[0]
