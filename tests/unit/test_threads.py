"""One model, called from several threads and asyncio tasks at once."""

import asyncio
import copy
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
import tiny
import tiny_text
import torch
import transformers

import headprune
from headprune.engines.packed import PackedEngine
from headprune.models.families import DECLARED

GATES = tiny.gates_with((0, 1), (1, 2))


def logits(model):
    return model(**tiny.tokenizer()(["ba de ki", "lo mu na bo du"], padding=True, return_tensors="pt")).logits


def changes_on(model):
    return [
        name
        for name, module in model.named_modules()
        if module._forward_hooks or module._forward_pre_hooks or "forward" in vars(module)
    ]


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.fixture
def served():
    """A model, and for a whole mask, a mask of heads and none: a block that applies it, and the logits that are due."""
    model = tiny.model()
    whole = tiny.full_mask(model)
    blocks = [headprune.apply_mask(model, whole), headprune.apply_masks(model, [GATES, GATES]), nullcontext()]
    edited = [tiny.with_edited_weights(model, whole), tiny.with_scaled_columns(model, GATES), model]
    return model, blocks, [logits(each) for each in edited]


def test_each_thread_sees_only_its_own_mask(served):
    model, blocks, due = served
    barrier = threading.Barrier(len(blocks), timeout=60)

    def answer(block):
        with block:
            barrier.wait()
            found = logits(model)
            barrier.wait()
        return found

    with ThreadPoolExecutor(len(blocks)) as pool:
        torch.testing.assert_close(list(pool.map(answer, blocks)), due)
    assert changes_on(model) == []


def test_each_task_sees_only_its_own_mask_and_takes_it_to_a_worker(served):
    model, blocks, due = served
    barrier = asyncio.Barrier(len(blocks))

    async def answer(block):
        with block:
            await barrier.wait()
            found = [logits(model), await asyncio.to_thread(logits, model)]
            await barrier.wait()
        return found

    async def answer_all():
        return await asyncio.gather(*map(answer, blocks))

    torch.testing.assert_close(asyncio.run(answer_all()), [[each, each] for each in due])
    assert changes_on(model) == []


def test_the_innermost_mask_holds_alone_and_only_on_its_own_model(served):
    model, (whole, heads, _), due = served
    with whole:
        with heads:
            torch.testing.assert_close(logits(model), due[1])
        with headprune.apply_mask(tiny.model(), GATES):
            torch.testing.assert_close(logits(model), due[0])
    torch.testing.assert_close(logits(model), due[2])


def test_a_copy_does_not_take_the_mask_along(served):
    model, (whole, *_), due = served
    with whole:
        torch.testing.assert_close(logits(copy.deepcopy(model)), due[2])


def test_a_pruner_scores_the_model_without_the_mask_that_is_being_served(served):
    model, (whole, *_), _ = served
    items = tiny.examples(20)
    due = [tiny.stock_accuracy(each, items) for each in (model, tiny.with_scaled_columns(model, GATES))]

    def scores():
        gain = headprune.Pruner(model, tiny.tokenizer()).evaluate(GATES, items)
        return [gain.baseline, gain.score]

    with whole:
        assert scores() == pytest.approx(due)
        assert in_another_thread(scores) == pytest.approx(due)
        assert isinstance(in_another_thread(lambda: tiny.game(model, items).engine), PackedEngine)


def watch(monkeypatch, kind, serve):
    """A list that gains what `serve` gives in another thread, at the first few calls of a module of this kind."""
    answers = []
    forward = kind.forward

    def interrupted(*args, **kwargs):
        if threading.current_thread() is threading.main_thread() and len(answers) < 40:
            answers.append(in_another_thread(serve))
        return forward(*args, **kwargs)

    monkeypatch.setattr(kind, "forward", interrupted)
    return answers


@pytest.mark.parametrize(
    ("architecture", "work"),
    [
        ("mpnet", lambda pruner, items: pruner.score(items, estimator="flip", samples=8, precision="fp32")),
        ("mpnet", lambda pruner, items: pruner.fit(items, "output_layer", precision="fp32")),
        ("bert", lambda pruner, items: pruner.fit(items, "tuned_gates", steps=2, precision="fp32")),
        ("bert", lambda pruner, items: pruner.score(items, "lrp", precision="fp32")),
        ("bert", lambda pruner, items: pruner.score(items, "confidence", precision="fp32")),
    ],
)
def test_a_serving_thread_sees_nothing_of_a_pruner_at_work(monkeypatch, architecture, work):
    model = tiny.model(architecture)
    due = logits(model)
    answers = watch(monkeypatch, torch.nn.LayerNorm, lambda: logits(model))
    work(headprune.Pruner(model, tiny.tokenizer()), tiny.examples(8))
    assert answers
    torch.testing.assert_close(answers, [due] * len(answers), atol=0, rtol=0)
    assert changes_on(model) == []


def test_a_serving_thread_keeps_its_generation_config(monkeypatch):
    model = tiny_text.model("bart")
    model.generation_config.update(min_new_tokens=3, max_new_tokens=3, no_repeat_ngram_size=1)
    tokens = torch.tensor([[0, 7, 8, 2]])
    due = model.generate(tokens).tolist()
    answers = watch(monkeypatch, torch.nn.LayerNorm, lambda: model.generate(tokens).tolist())
    tiny_text.game(model, tiny_text.examples("bart", 2)).predict(tiny_text.random_gates("bart")[None])
    assert answers == [due] * 40


def test_a_serving_thread_sees_nothing_of_an_architectures_probe(monkeypatch):
    config = transformers.ErnieConfig(vocab_size=len(tiny.TOKENS), **tiny.SIZES)
    model = tiny.scrambled(transformers.ErnieForTokenClassification(config))
    due = logits(model)
    answers = watch(monkeypatch, torch.nn.Embedding, lambda: logits(model))
    headprune.declare_architecture(model, layers="encoder.layer", output_projection="attention.output.dense")
    DECLARED.clear()
    assert answers
    torch.testing.assert_close(answers, [due] * len(answers), atol=0, rtol=0)


def test_a_replica_that_no_mask_reaches_is_refused():
    model = tiny.model()
    with headprune.apply_mask(model, GATES):
        replica = model.bert.encoder.layer[0].attention.output.dense._replicate_for_data_parallel()
        with pytest.raises(headprune.InputError, match="DataParallel"):
            in_another_thread(lambda: replica(torch.ones(1, 2, 32)))


@pytest.mark.parametrize("auto", [transformers.AutoModelForCausalLM, transformers.AutoModelForSequenceClassification])
def test_a_thread_that_serves_a_decoder_sees_nothing_of_a_pruner_at_work(monkeypatch, auto):
    model = tiny_text.model("gpt2", auto=auto, pad_token_id=None, id2label=dict(enumerate(tiny.LABELS)))
    tokens = torch.tensor([[7, 8, 9, 4, 3, 1]])

    def serve():
        return model(tokens).logits.tolist(), model.config.pad_token_id

    due = serve()
    answers = watch(monkeypatch, torch.nn.Embedding, serve)
    items = tiny_text.examples("gpt2", 4) if model.can_generate() else tiny.examples(4, tiny.TEXTS)
    headprune.Pruner(model, tiny.tokenizer()).evaluate(GATES, items)
    assert answers
    assert answers == [due] * len(answers)
