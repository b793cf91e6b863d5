"""Compact models in torch, against stock Transformers with edited weights."""

import copy

import numpy as np
import pytest
import tiny
import torch
import transformers
from seqeval.metrics.sequence_labeling import get_entities

import headprune
from headprune.artifacts.examples import Examples
from headprune.compact.blocks import blocks_of, layer_shapes, widened
from headprune.compact.pruning import units_to_keep
from headprune.compact.recipe import Distillation
from headprune.config.blocks import Encoding
from headprune.data.subsets import dev_subset, hold_out
from headprune.training.finetuning import training_pass

pytestmark = pytest.mark.usefixtures("without_export")
HARMFUL = (1, 2)
EVERY_TASK = pytest.mark.parametrize("task", [tiny.TAGGING, tiny.TEXTS])
EVERY_FAMILY = pytest.mark.parametrize("architecture", tiny.CUTTABLE)


def logits(model):
    batch = tiny.tokenizer()(["ba de ki lo", "mu na", "xy bo bo ka de"], padding=True, return_tensors="pt")
    found = model(**batch).logits
    return found[batch["attention_mask"].bool()] if found.ndim == 3 else found


def fitted(model=None, task=tiny.TAGGING, **settings):
    pruner = headprune.Pruner(model or tiny.model(task=task), tiny.tokenizer())
    return pruner.fit(
        tiny.examples(24, task), "compact", **{"steps": 16, "flops": 0.25, "precision": "fp32"} | settings
    )


@EVERY_FAMILY
@EVERY_TASK
def test_narrower_layers_give_the_masked_models_logits(architecture, task):
    model = tiny.model(architecture, task)
    mask = tiny.full_mask(model)
    expected = logits(tiny.with_edited_weights(model, mask, architecture))
    small = headprune.CompactModel.of_mask(model, tiny.tokenizer(), Encoding(task=task), mask)
    torch.testing.assert_close(logits(small.model), expected, atol=1e-4, rtol=1e-4)
    assert [shape["heads"] for shape in small.about["layers"]] == np.count_nonzero(mask.gates, axis=1).clip(1).tolist()


@EVERY_FAMILY
def test_a_block_without_units_runs_nothing_and_can_be_widened_again(architecture):
    model = tiny.model(architecture)
    blocks, calls = blocks_of(model), []
    for block, count in zip(blocks, [2, 0, 0, 7, 1, 0], strict=True):
        block.keep(torch.arange(count))
        for part in () if count else (*block.inputs, block.output, block.norm):
            part.register_forward_hook(lambda *call: calls.append(call))
    expected = logits(model)
    assert not calls
    torch.testing.assert_close(logits(widened(model, layer_shapes(blocks))), expected, atol=1e-3, rtol=1e-3)


def test_a_block_goes_whole_if_its_few_useful_units_do_not_pay_for_it():
    importance = [torch.tensor(each, dtype=torch.float64) for each in ([5, 4, 3, 2], [6, 1e-9, 1e-9, 1e-9])]
    assert [each.tolist() for each in units_to_keep(importance, [1, 1], 0, 3)] == [[0, 1], [0]]
    assert [each.tolist() for each in units_to_keep(importance, [1, 1], 4, 3)] == [[0, 1, 2], []]


@pytest.mark.parametrize("share", [0.1, 0.25, 1])
def test_a_compact_model_fills_its_budget_and_no_more(share):
    def weights(model):
        return sum(weight.numel() for weight in model.bert.encoder.parameters() if weight.ndim == 2)

    small = fitted(flops=share)
    assert share - 0.05 < weights(small.model) / weights(tiny.model()) <= share
    assert small.about["flops"] == pytest.approx(weights(small.model) / weights(tiny.model()))


@pytest.mark.slow
@pytest.mark.parametrize("with_text", [False, True])
def test_labels_repair_a_planted_head_and_the_pruners_model_stays(with_text):
    model = tiny.planted_model(HARMFUL)
    before, pruner = copy.deepcopy(model.state_dict()), headprune.Pruner(model, tiny.tokenizer())
    dev, test = tiny.harmed_by(HARMFUL, model, 96), tiny.harmed_by(HARMFUL, model, 96, seed=1)
    texts = [" ".join(item.texts) for item in tiny.examples(200, seed=2)] if with_text else None
    small = pruner.fit(dev, "compact", flops=0.5, steps=120, precision="fp32", unlabelled=texts)
    gain = pruner.evaluate(small, test)
    assert gain.ci_low > 0
    said = np.concatenate(small.predict([item.texts for item in test]))
    assert gain.score == pytest.approx(np.mean(said == np.concatenate([item.labels for item in test])))
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)


@pytest.mark.slow
def test_raw_text_alone_teaches_the_models_own_answers():
    model = tiny.planted_model(HARMFUL)
    texts = [" ".join(item.texts) for item in tiny.examples(300)]
    small = headprune.Pruner(model, tiny.tokenizer()).fit(
        None, "compact", flops=0.1, steps=150, precision="fp32", unlabelled=texts
    )
    held_out = tiny.examples(60, seed=1)
    tags = small.predict([item.texts for item in held_out])
    answered = [headprune.Example(item.texts, tuple(own)) for item, own in zip(held_out, tags, strict=True)]
    assert tiny.stock_accuracy(model, answered) > 0.9


@EVERY_FAMILY
@EVERY_TASK
def test_distilling_in_bf16_has_the_loss_of_fp32(architecture, task):
    teacher, rows = tiny.model(architecture, task), np.arange(8)
    student = tiny.with_edited_weights(teacher, tiny.full_mask(teacher), architecture).eval()
    corpus = tiny.game(teacher, tiny.examples(8, task), task).corpus
    full = Distillation(teacher)(student, corpus, rows).item()
    with training_pass(student, torch.bfloat16):
        half = Distillation(teacher)(student, corpus, rows).item()
    assert full > 0.01
    assert half == pytest.approx(full, rel=0.15)


def test_held_out_examples_take_no_part_in_the_fit():
    dev = tiny.examples(24)
    order = dev_subset(Examples(dev), 24, 0).items
    held_out = {order[row] for row in hold_out(np.arange(24), 0)[1]}
    spoilt = [headprune.Example(each.texts, ("ADJ",) * len(each.texts)) if each in held_out else each for each in dev]
    pruner = headprune.Pruner(tiny.model(), tiny.tokenizer())
    first, second = (
        pruner.fit(each, "compact", flops=0.25, steps=16, precision="fp32").model.state_dict() for each in (dev, spoilt)
    )
    torch.testing.assert_close(first, second, atol=0, rtol=0)


def test_entities_are_spans_of_the_given_text_however_long():
    model = tiny.planted_model()
    model.config.id2label = dict(enumerate(["B-PER", "I-PER", "O"]))
    mask = headprune.Mask(tiny.gates_with(), tiny.full_mask(model).model)
    small = headprune.CompactModel.of_mask(model, tiny.tokenizer(), Encoding(task=tiny.TAGGING, max_length=12), mask)
    words = tiny.WORDS
    windows = [headprune.Example(tuple(words[start : start + 10]), ()) for start in (0, 10, 20)]
    tags = [
        model.config.id2label[int(index)] for each in windows for index in tiny.stock_logits(model, each).argmax(-1)
    ]
    assert small.predict([words]) == [tags]
    (spans,) = small.predict(["  ".join(words)])
    expected = [(first, last) for _, first, last in get_entities(tags)]
    assert [(span.start // 4, span.end // 4) for span in spans] == expected != []
    assert all(span.text == "  ".join(words)[span.start : span.end] and span.label == "PER" for span in spans)


def test_a_pipeline_gives_the_labels_that_predict_does():
    small, texts = fitted(task=tiny.TEXTS, flops=0.5), [" ".join(item.texts) for item in tiny.examples(12)]
    pipeline = transformers.pipeline("text-classification", model=small.model, tokenizer=small.tokenizer)
    assert [each["label"] for each in pipeline(texts)] == small.predict(texts)


@pytest.mark.slow
def test_a_trainer_trains_it_and_its_checkpoint_loads(tmp_path):
    small = fitted(task=tiny.TEXTS, flops=0.1)
    rows = [{**small.tokenizer(word), "labels": place % 2} for place, word in enumerate(tiny.WORDS[:8])]
    settings = transformers.TrainingArguments(tmp_path, max_steps=150, learning_rate=1e-2, use_cpu=True, report_to=[])
    small.model.get_input_embeddings().requires_grad_()
    transformers.Trainer(small.model, settings, train_dataset=rows, processing_class=small.tokenizer).train()
    loaded = headprune.CompactModel.load(tmp_path / "checkpoint-150")
    assert loaded.predict(tiny.WORDS[:8]) == small.predict(tiny.WORDS[:8])
    torch.testing.assert_close(loaded.model.state_dict(), small.model.state_dict())


@pytest.mark.parametrize("counts", [[4, 48, 0, 48, 4, 0], [4, 48, 3, 48, 4, 48]], ids=["removed", "narrower"])
def test_a_stock_load_fails_and_never_fills_layers_at_random(counts, tmp_path):
    model = tiny.model()
    for block, count in zip(blocks_of(model), counts, strict=True):
        block.keep(torch.arange(count))
    model.save_pretrained(tmp_path)
    with pytest.raises(RuntimeError, match="mismatch"):
        transformers.AutoModelForTokenClassification.from_pretrained(tmp_path)


def test_a_notebook_chooses_among_its_options():
    model = tiny.planted_model(HARMFUL)
    pruner, dev = headprune.Pruner(model, tiny.tokenizer()), tiny.harmed_by(HARMFUL, model, 96)
    layer, small = pruner.fit(dev, "output_layer"), pruner.fit(dev, "compact", flops=0.05, steps=8, precision="fp32")
    assert pruner.choose([small, layer], dev) is layer
    assert pruner.choose([small, layer], dev, margin=0.9) is small
    harmful = headprune.Mask(tiny.gates_with((0, 0), gate=50), layer.model)
    assert pruner.choose([harmful], dev).gates.tolist() == tiny.gates_with().tolist()
    with pytest.raises(headprune.InputError, match="not fitted by this pruner on this `dev`"):
        pruner.choose([layer], dev[:50])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda pruner: pruner.fit(None, "compact"), "labelled examples or raw text"),
        (lambda pruner: pruner.fit(None, "output_layer"), "Give `dev`"),
        (lambda pruner: pruner.fit(None, "compact", unlabelled=["ba", 3]), "unlabelled, item 1"),
        (lambda pruner: pruner.fit(tiny.examples(8), "compact", precision="int4"), "precision is 'int4'"),
        (lambda _: fitted().predict("ba de"), "list of texts"),
        (lambda _: headprune.Pruner(fitted().model, tiny.tokenizer()), "already compact"),
        (lambda _: headprune.CompactModel.load("absent"), "Check the path"),
    ],
)
def test_mistakes_are_explained(call, message):
    with pytest.raises(headprune.InputError, match=message):
        call(headprune.Pruner(tiny.model(), tiny.tokenizer()))


@pytest.mark.slow
@pytest.mark.parametrize(("margin", "flops"), [(0.001, 0.25), (0.5, 0.04)])
def test_without_a_budget_it_goes_as_low_as_the_margin_allows(margin, flops):
    texts = [" ".join(item.texts) for item in tiny.examples(300)]
    pruner = headprune.Pruner(tiny.planted_model(HARMFUL), tiny.tokenizer())
    small = pruner.fit(None, "compact", steps=60, margin=margin, precision="fp32", unlabelled=texts)
    assert flops - 0.02 < small.about["flops"] <= flops


@pytest.mark.slow
def test_text_on_which_the_teacher_gives_only_one_label_is_of_another_domain():
    model = tiny.planted_model()
    said = {
        word: tiny.stock_logits(model, headprune.Example((word,) * 3, ())).argmax(-1).unique() for word in tiny.WORDS
    }
    narrow = [word for word in tiny.WORDS if said[word].tolist() == said["ba"].tolist()[:1]]
    pruner, random = headprune.Pruner(model, tiny.tokenizer()), np.random.default_rng(0)
    found = {}
    for name, words in {"narrow": narrow[:3], "wide": tiny.WORDS}.items():
        texts = [" ".join(random.choice(words, 6)) for _ in range(400)]
        small = pruner.fit(None, "compact", flops=0.5, steps=16, precision="fp32", unlabelled=texts)
        found[name] = small.about["measured"]["agreement"]["missing_labels"]
    assert (len(found["narrow"]), found["wide"]) == (2, [])
