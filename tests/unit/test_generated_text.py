"""Prompts, conflicting contexts, and the metrics of generated text."""

import copy
import re

import numpy as np
import pytest
import sacrebleu
import tiny
import tiny_text

from headprune.artifacts.examples import Example
from headprune.config.blocks import Encoding
from headprune.errors import InputError
from headprune.experiments.language_heads.conflicts import conflicting_questions
from headprune.tasks.metrics import METRICS
from headprune.tasks.question_answering import encode, window

QUESTIONS = Encoding(task="question_answering")


def score(metric, said, gold, language="de"):
    return METRICS[metric].of([np.array([text]) for text in said], [np.array([text]) for text in gold], [language])


def test_bleu_and_chrf_equal_sacrebleus_corpus_scores():
    gold = tiny_text.sentences(40)
    said = ["", *(text.replace("ba", "de").replace(" ki", ",") for text in gold[1:])]
    assert 100 * score("bleu", said, gold) == pytest.approx(sacrebleu.corpus_bleu(said, [gold]).score)
    assert 100 * score("chrf", said, gold) == pytest.approx(sacrebleu.corpus_chrf(said, [gold]).score)
    said, gold = ["我今天很想去公园散步"], ["我今天想去公园散步"]
    assert 100 * score("bleu", said, gold, "zh") == pytest.approx(
        sacrebleu.corpus_bleu(said, [gold], tokenize="zh").score
    )


@pytest.mark.parametrize(
    ("said", "answer", "right"),
    [("In PARIS.", "Paris", 1), ("It was 24.", "24", 1), ("In 1924", "24", 0), ("24,000", "24", 0), ("a+b", "a+b", 1)],
)
def test_an_answer_matches_as_a_whole(said, answer, right):
    assert score("answer_match", [said], [answer]) == right


def test_the_wanted_language_is_identified():
    said = ["Der Hund schläft heute im Garten.", "The dog is sleeping in the garden.", "1924", ""]
    assert score("on_target", said, said) == 0.25
    with pytest.raises(InputError, match="'xx'"):
        score("on_target", said, said, "xx")


def test_a_chat_template_wraps_the_prompt_and_only_the_answer_is_scored():
    tokenizer = copy.deepcopy(tiny.tokenizer())
    tokenizer.chat_template = "{% for turn in messages %}{{ turn.content }} mu {% endfor %}no"
    encoding = QUESTIONS.model_copy(update={"prompt": "{question} lo {context}", "system_prompt": "bo"})
    (item,) = encode([Example(("ba de", "ki"), ("de ba\nba",))], tokenizer, 64, encoding)
    assert tokenizer.decode(item.tokens[: item.positions[0] + 1]) == "bo mu ki lo ba de mu no"
    assert (tokenizer.decode(item.targets), item.labels) == ("de ba", ["de ba", "ba"])
    with pytest.raises(InputError, match="no template"):
        encode(
            [Example(("ba", "ki"), ("ba",))], tiny.tokenizer(), 64, Encoding(task=QUESTIONS.task, chat_template=True)
        )


@pytest.mark.parametrize("place", [0, 3, 15, 29])
def test_a_cut_context_keeps_its_answer(place):
    shown = window(tiny.tokenizer(), " ".join(tiny.WORDS), tiny.WORDS[place], 8).split()
    assert len(shown) == 8
    assert tiny.WORDS[place] in shown


def test_conflicts_are_balanced_over_order_and_truth():
    originals, translations = (
        [Example((f"{word} {1900 + year} {word}", word), (f"{word} {1900 + year}",)) for year in range(8)]
        for word in ("ba", "de")
    )
    made = conflicting_questions(originals, translations, tiny.tokenizer(), QUESTIONS, 0)
    kinds = []
    for year, example in enumerate(made):
        own, source = example.labels[0].split("\n")
        assert own != source
        assert dict(re.findall(r"(\w+) (\d+)", example.texts[0])) == {"de": own, "ba": source}
        assert example.texts[1] == "ba"
        kinds.append((example.texts[0][:2], own == str(1900 + year)))
    assert sorted(kinds) == sorted([(word, true) for word in ("ba", "de") for true in (False, True)] * 2)
    with pytest.raises(InputError, match="same order"):
        conflicting_questions(originals, translations[::-1], tiny.tokenizer(), QUESTIONS, 0)
