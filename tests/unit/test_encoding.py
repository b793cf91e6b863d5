import pytest
import tiny
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

from headprune.artifacts.examples import Example
from headprune.config.blocks import Encoding
from headprune.tasks import tagging


def sentence(*words):
    return Example(words, tuple(tiny.LABELS[index % 3] for index in range(len(words))))


def read_tokens(item):
    return [tiny.TOKENS[item.tokens[position]] for position in item.positions]


@pytest.mark.parametrize(
    ("setting", "tokens"), [("first", ["▁ba", "▁", "▁de"]), ("first_nonblank", ["▁ba", "一", "▁de"])]
)
def test_the_label_piece_setting(setting, tokens):
    (item,) = tagging.encode(
        [sentence("ba", "一二", "de")], tiny.tokenizer(), 64, Encoding(task=tiny.TAGGING, label_piece=setting)
    )
    assert (read_tokens(item), item.bare) == (tokens, 1)


def test_a_word_without_tokens_shifts_no_tag():
    (item,) = tagging.encode([sentence("ba", "\u200b", "de")], tiny.tokenizer(), 64, Encoding(task=tiny.TAGGING))
    assert (read_tokens(item), item.labels, item.dropped, item.truncated) == (["▁ba", "▁de"], ["NOUN", "ADJ"], 1, 0)


def test_a_sentence_without_any_token_counts_for_nothing():
    game = tiny.game(tiny.model(), [sentence("\u200b"), sentence("ba")], batch_tokens=2)
    assert game.denominators.tolist() == [0, 1]
    assert [len(labels) for labels in game.predict(tiny.gates_with()[None])[0]] == [0, 1]


@pytest.mark.parametrize(("architecture", "usable"), [("bert", 66), ("xlm-roberta", 64)])
def test_long_sentences_stop_at_the_models_usable_positions(architecture, usable):
    game = tiny.game(tiny.model(architecture), [sentence(*["ba"] * 100)], max_length=500)
    (item,) = game.corpus.items
    assert (len(item.tokens), item.truncated) == (usable, 100 - (usable - 2))
    assert len(game.predict(tiny.gates_with()[None])[0][0]) == usable - 2


def test_a_long_pair_is_cut_and_counted():
    pairs = [Example(("ba " * 90, "de"), ("ADJ",)), Example(("ba", "de"), ("ADJ",))]
    assert [item.truncated for item in tiny.game(tiny.model(task=tiny.TEXTS), pairs, tiny.TEXTS).corpus.items] == [1, 0]


@pytest.mark.parametrize("prefix_space", [False, True])
def test_byte_level_tokenizers_see_words_as_word_starts(prefix_space):
    core = Tokenizer(models.BPE({"a": 0, "Ġ": 1, "Ġa": 2}, [("Ġ", "a")]))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=prefix_space)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=core, add_prefix_space=prefix_space)
    assert tagging.encode([sentence("a", "a")], tokenizer, 64, Encoding(task=tiny.TAGGING))[0].tokens == [2, 2]


def test_balanced_weights_give_each_label_the_same_total():
    items = [Example(("ba", "de", "ki", "lo"), ("NOUN", "NOUN", "NOUN", "VERB"))]
    weights = tiny.game(tiny.model(), items, balanced=True).corpus.label_weights
    assert 3 * weights[0] == weights[1] == 2
