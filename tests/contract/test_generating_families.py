"""Every decoder and encoder-decoder family, against stock Transformers."""

import numpy as np
import pytest
import tiny
import tiny_text
import torch

import headprune
from headprune.artifacts.examples import Example
from headprune.models.masking import fold_mask

EVERY_FAMILY = pytest.mark.parametrize("name", tiny_text.ARCHITECTURES)
GREEDY = {"max_new_tokens": 6, "do_sample": False, "forced_eos_token_id": None}


def batch(name):
    tokens = tiny.tokenizer()(["ba de ki lo", "mu na bo ka"], return_tensors="pt")["input_ids"]
    return {"input_ids": tokens} | ({"decoder_input_ids": tokens.flip(1)} if name in tiny_text.TRANSLATORS else {})


@EVERY_FAMILY
def test_gates_equal_scaled_columns_and_fold_into_them(name):
    model, gates = tiny_text.model(name), tiny_text.random_gates(name)
    stock, expected = (each(**batch(name)).logits for each in (model, tiny_text.with_scaled_columns(model, gates)))
    assert (stock - expected).abs().max() > 0.01
    with headprune.apply_mask(model, np.ones_like(gates)):
        assert torch.equal(model(**batch(name)).logits, stock)
    with headprune.apply_masks(model, [gates, None]):
        torch.testing.assert_close(model(**batch(name)).logits, torch.stack([expected[0], stock[1]]), atol=1e-4, rtol=0)
    assert torch.equal(model(**batch(name)).logits, stock)
    fold_mask(model, gates)
    torch.testing.assert_close(model(**batch(name)).logits, expected)


@EVERY_FAMILY
def test_gates_hold_while_generating_with_a_cache(name):
    model, gates, tokens = tiny_text.model(name), tiny_text.random_gates(name), batch(name)["input_ids"]
    options = GREEDY | {"min_new_tokens": 6, "output_logits": True, "return_dict_in_generate": True}
    expected = tiny_text.with_scaled_columns(model, gates).generate(tokens, use_cache=False, **options)
    with headprune.apply_mask(model, gates):
        gated = model.generate(tokens, use_cache=True, **options)
    torch.testing.assert_close(torch.stack(gated.logits), torch.stack(expected.logits), atol=1e-3, rtol=0)


@EVERY_FAMILY
def test_a_game_gives_the_stock_likelihood_though_it_reuses_layers(name):
    model, items = tiny_text.model(name), tiny_text.examples(name, 5)
    variants = np.tile(tiny_text.random_gates(name), (4, 1, 1))
    for index, layer in enumerate([-1, 1, 0], start=1):
        variants[index:, layer, 2] += 1
    expected = [
        [-float(loss) * count for loss, count in (tiny_text.stock_loss(edited, item) for item in items)]
        for edited in (tiny_text.with_scaled_columns(model, gates) for gates in variants)
    ]
    found = tiny_text.game(model, items, batch_tokens=50).play(np.arange(5), variants.reshape(4, 1, -1).repeat(5, 1))
    np.testing.assert_allclose(found, expected, rtol=1e-4)


@EVERY_FAMILY
@pytest.mark.parametrize("checkpointing", [False, True])
def test_each_example_gets_its_own_gradient(name, checkpointing):
    model, items = tiny_text.model(name), tiny_text.examples(name, 4)
    game = tiny_text.game(model, items, checkpointing=checkpointing)
    for item, found in zip(items, game.gradients(np.arange(4), np.ones((4, game.size)), "loss"), strict=True):
        gates = torch.ones(game.layout.shape, requires_grad=True)
        with headprune.apply_mask(model, gates):
            tiny_text.stock_loss(model, item)[0].backward()
        np.testing.assert_allclose(found, gates.grad.ravel(), atol=1e-4, rtol=1e-3)
    assert all(weight.grad is None for weight in model.parameters())


@pytest.mark.parametrize("name", tiny_text.DECODERS)
def test_a_batch_of_answers_equals_stock_generation_one_by_one(name):
    model, gates, tokenizer = tiny_text.model(name), tiny_text.random_gates(name), tiny.tokenizer()
    texts = tiny_text.sentences(3)
    encoding = {"prompt": "{context} ba {question}", "max_new_tokens": 6}
    game = tiny_text.game(model, [Example((text, "de"), ("ki",)) for text in texts], "question_answering", encoding)
    edited = tiny_text.with_scaled_columns(model, gates)
    for text, (said,) in zip(texts, game.predict(gates[None])[0], strict=True):
        prompt = tokenizer(f"{text} ba de", return_tensors="pt")["input_ids"][:, :-1]
        answer = edited.generate(prompt, **GREEDY)[0, prompt.shape[1] :]
        assert said == tokenizer.decode(answer, skip_special_tokens=True).strip()


@pytest.mark.parametrize("name", tiny_text.TRANSLATORS)
def test_a_batch_of_translations_equals_stock_generation_one_by_one(name):
    model, gates, tokenizer = tiny_text.model(name), tiny_text.random_gates(name), tiny.tokenizer()
    items = tiny_text.examples(name, 3)
    game = tiny_text.game(model, items, encoding={"max_new_tokens": 6})
    edited, start = tiny_text.with_scaled_columns(model, gates), [model.config.decoder_start_token_id, 0]
    assert [stack for stack, _ in game.layout.stacks] == ["encoder", "decoder", "cross"]
    for item, (said,) in zip(items, game.predict(gates[None])[0], strict=True):
        tokens = tokenizer(item.texts[0], return_tensors="pt")["input_ids"]
        translation = edited.generate(tokens, decoder_input_ids=torch.tensor([start]), **GREEDY)[0]
        assert said == tokenizer.decode(translation, skip_special_tokens=True).strip()
