"""Masks on test examples: each answer is the stock model's, and none is computed twice."""

from dataclasses import replace

import pytest
import tiny
import tiny_text

from headprune.artifacts.masks import Mask, open_mask
from headprune.artifacts.outcomes import AnswerStore
from headprune.evaluation.testing import answers_under

MODEL, ITEMS = tiny.model(), tiny.examples(30)


def stock_answer(mask, row):
    return tiny.stock_logits(tiny.with_edited_weights(MODEL, mask), ITEMS[row]).argmax(-1).tolist()


def cost(masks, store=None):
    game = tiny.game(MODEL, ITEMS)
    answers_under(game, masks, store)
    return game.flops


@pytest.fixture
def plain():
    return open_mask(tiny.game(MODEL, ITEMS).identity)


def test_each_example_meets_one_random_mask_for_the_cost_of_about_one_pass(plain):
    draws = [tiny.gates_with((0, head), (1, head)) for head in range(3)]
    random = Mask(draws[0], plain.model, replicates=tuple(draws[1:]))
    (said,) = answers_under(tiny.game(MODEL, ITEMS), [random], None)
    assert [each.tolist() for each in said] == [stock_answer(Mask(draws[row % 3], None), row) for row in range(30)]
    assert cost([random]) < 1.15 * cost([plain])


def test_masks_of_every_kind_give_the_stock_answers_together_and_from_the_store(plain, tmp_path):
    full = tiny.full_mask(MODEL)
    top = replace(plain, gates=tiny.gates_with((2, 0), (2, 1)))
    masks = [
        top,
        full,
        replace(plain, output=full.output),
        plain,
        replace(top, output=full.output),
        replace(full, gates=top.gates),
    ]
    for is_stored in (False, True):
        game = tiny.game(MODEL, ITEMS)
        for mask, said in zip(masks, answers_under(game, masks, AnswerStore(tmp_path)), strict=True):
            assert [each.tolist() for each in said[:8]] == [stock_answer(mask, row) for row in range(8)]
        assert (game.flops == 0) == is_stored


def test_a_new_mask_tests_only_itself_and_a_damaged_file_is_made_again(plain, tmp_path):
    store, new = AnswerStore(tmp_path), replace(plain, gates=tiny.gates_with((0, 0)))
    alone = cost([plain], store)
    (file,) = tmp_path.iterdir()
    assert cost([plain, new], store) == cost([new], None)
    file.write_bytes(b"PAR1")
    assert cost([plain, new], store) == alone


@pytest.mark.parametrize("name", ["llama", "t5"])
def test_likelihoods_and_texts_come_back_from_the_store(name, tmp_path):
    game = tiny_text.game(tiny_text.model(name), tiny_text.examples(name, 3))
    (fresh,), (stored,) = (answers_under(game, [open_mask(game.identity)], AnswerStore(tmp_path)) for _ in range(2))
    assert [each.tolist() for each in stored] == [each.tolist() for each in fresh]
