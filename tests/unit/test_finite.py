"""Numbers that are not numbers stop the work, with the cause."""

import numpy as np
import pandas as pd
import pytest
import tiny
import tiny_text
import torch

import headprune
from headprune.artifacts.examples import Example, Examples
from headprune.artifacts.masks import open_mask
from headprune.config.blocks import Finetune
from headprune.errors import InputError
from headprune.evaluation.diagnostics import coverage, unknown_text
from headprune.evaluation.testing import answers_under
from headprune.training.finetuning import finetune


def test_one_nan_weight_is_refused_by_name():
    model = tiny.model()
    model.bert.encoder.layer[1].output.dense.weight[3, 4] = torch.nan
    with pytest.raises(InputError, match=r"layer\.1\.output\.dense\.weight"):
        headprune.Pruner(model, tiny.tokenizer())


@pytest.mark.parametrize(
    "work",
    [
        lambda game: game.play(np.arange(4), np.ones((1, 4, game.size))),
        lambda game: game.gradients(np.arange(4), np.ones((4, game.size)), "loss"),
        lambda game: game.flipped_margins(np.arange(4), np.ones((4, game.size)), None),
        lambda game: answers_under(game, [open_mask(game.identity)], None),
    ],
)
def test_finite_weights_that_overflow_stop_every_kind_of_pass(work):
    model = tiny.model(task=tiny.TEXTS)
    model.bert.encoder.layer[0].intermediate.dense.weight *= 1e38
    with pytest.raises(InputError, match="not finite"):
        work(tiny.game(model, tiny.examples(4, tiny.TEXTS), tiny.TEXTS))


def test_generation_stops_on_logits_that_are_not_numbers():
    model = tiny_text.model("llama")
    model.model.norm.weight[0] = torch.nan
    game = tiny_text.game(model, [Example(("ba de", "ki"), ("lo",))], "question_answering")
    with pytest.raises(InputError, match="not finite"):
        game.predict(np.ones((1, game.size)))


def test_training_that_diverges_names_the_rate():
    model = tiny.model().requires_grad_()
    with pytest.raises(InputError, match="learning_rate, which is 500000"):
        finetune(model, tiny.game(model, tiny.examples(20)).corpus, Finetune(steps=30, learning_rate=5e5), 0)


def test_a_score_that_is_not_a_number_nominates_no_head():
    identity = tiny.game(tiny.model(), tiny.examples(1)).identity
    with pytest.raises(InputError, match="layer 1, head 1"):
        headprune.HeadScores.of(pd.DataFrame({"value": [0.0] * 5 + [np.nan] * 7}), identity, "gradient", {})


@pytest.mark.parametrize(("word", "warnings"), [("ba", 0), ("ᐃᓄᒃ", 1)])
def test_text_that_the_tokenizer_cannot_read_gives_a_warning(word, warnings):
    examples = Examples([Example((word,) * 3, tuple(tiny.LABELS))])
    assert len(unknown_text("dev", coverage(examples, tiny.game(tiny.model(), examples.items).corpus))) == warnings
