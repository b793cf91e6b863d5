"""What a model is asked, how it decodes, and what counts as its answer."""

import copy

import numpy as np
import pytest
import tiny
import tiny_text
import transformers

from headprune.artifacts.examples import Example
from headprune.config.blocks import Encoding
from headprune.errors import InputError
from headprune.models.corpus import Corpus
from headprune.tasks.prompts import prompt_tokens
from headprune.tasks.text_metrics import answer_tally


@pytest.mark.parametrize("name", ["llama", "bart"])
@pytest.mark.parametrize(
    "setting",
    [
        {"repetition_penalty": 9.0},
        {"no_repeat_ngram_size": 1},
        {"suppress_tokens": list(range(3, 60))},
        {"num_beams": 3},
    ],
)
def test_decoding_is_greedy_whatever_the_generation_config_says(name, setting):
    model = tiny_text.model(name)
    items = [Example((text, "de") if name == "llama" else (text,), ("ki",)) for text in tiny_text.sentences(4)]
    game = tiny_text.game(model, items, "question_answering" if name == "llama" else None, {"max_new_tokens": 12})
    greedy = game.predict(np.ones((1, game.size)))
    model.generation_config.update(**setting)
    assert game.predict(np.ones((1, game.size))) == greedy
    assert setting.items() <= model.generation_config.to_dict().items()


def with_template(template):
    tokenizer = copy.deepcopy(tiny.tokenizer())
    tokenizer.chat_template = template
    return tokenizer


def test_a_model_that_can_think_is_asked_to_answer():
    tokenizer = with_template("{{ messages[0].content }} {{ 'ba' if enable_thinking is false else 'de' }}")
    assert tokenizer.decode(prompt_tokens(tokenizer, "ki", Encoding(task="question_answering"))) == "ki ba"


def test_a_template_that_refuses_a_system_message_gives_a_plain_error():
    tokenizer = with_template("{{ raise_exception('System role not supported') }}")
    with pytest.raises(InputError, match=r"System role not supported.*generation\.system_prompt"):
        prompt_tokens(tokenizer, "ki", Encoding(task="question_answering", system_prompt="lo"))


@pytest.mark.parametrize(
    ("name", "kind", "codes"),
    [
        ("mbart", transformers.MBart50Tokenizer, ("en_XX", "de_DE")),
        ("mbart", transformers.MBartTokenizer, ("en_XX", "de_DE")),
        ("m2m_100", transformers.NllbTokenizer, ("eng_Latn", "deu_Latn")),
    ],
)
def test_a_language_code_is_given_to_the_decoder_and_never_scored(name, kind, codes):
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "▁", "a", "b", "▁a", "▁b"]
    if kind is transformers.NllbTokenizer:
        tokenizer = kind({token: place for place, token in enumerate(tokens)}, [("▁", "a"), ("▁", "b")])
    else:
        tokenizer = kind(vocab=[(token, -1.0) for token in tokens])
    model, (source, target) = (
        tiny_text.model(name, vocab_size=len(tokenizer)),
        (code.partition("_")[0] for code in codes),
    )
    encoding = Encoding(task="translation", source_language=source, language=target)
    corpus = Corpus(model, tokenizer, [Example(("a",), ("b a",))], encoding)
    assert tokenizer.convert_ids_to_tokens(corpus.gold[0]) == ["▁b", "▁a", "</s>"]
    read = tokenizer.convert_ids_to_tokens(corpus.padded([0], model.device)["decoder_input_ids"][0])
    assert [read[position] for position in corpus.items[0].positions] == [codes[1], "▁b", "▁a"]


@pytest.mark.parametrize(
    ("answer", "said", "is_right"),
    [
        ("A", "Cuba", False),
        ("A", "The answer is (A).", True),
        ("Ohio", "ohio's capital", True),
        ("мир", "примирение", False),
        ("राम", "रामायण", False),
        ("北京", "他住在北京市", True),
        ("NFL", "属于NFL联盟", True),
        ("서울", "서울입니다", True),
        ("12", "in 2012", False),
    ],
)
def test_an_answer_matches_at_word_boundaries_where_a_script_has_them(answer, said, is_right):
    assert answer_tally([said], [answer], [])[0] == is_right
