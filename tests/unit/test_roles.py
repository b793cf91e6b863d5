"""Each role detector, on attention built to have that role."""

import numpy as np
import pytest
import tiny
import tiny_text

from headprune.artifacts.records import Tree
from headprune.config.blocks import Encoding
from headprune.config.data import Source
from headprune.data.trees import read_trees
from headprune.errors import InputError
from headprune.experiments.head_roles.roles import RoleDetector, Sentence
from headprune.experiments.head_roles.sentences import encode_trees, model_roles

RARE_FROM = 1000


def make_sentence(random, index):
    """Twelve words of one or two tokens. An adjective precedes its noun; subject and verb are anywhere."""
    governors, relations = [-1] * 12, ["dep"] * 12
    subject, verb = random.choice(range(2, 12), 2, replace=False).tolist()
    governors[subject], relations[subject] = verb, "nsubj"
    governors[0], relations[0] = 1, "amod"
    words = np.repeat(np.arange(12), random.integers(1, 3, 12)).tolist()
    tokens = random.integers(5, 15, len(words)).tolist()
    tokens[random.integers(len(words))] = RARE_FROM + index
    return Sentence(Tree(words=["w"] * 12, governors=governors, relations=relations), [0, *tokens, 2], [-1, *words, -1])


def attention(sentence, random):
    words, count = np.array(sentence.words), len(sentence.tokens)
    weights = random.random((7, count, count)) * 0.1
    places, subject = np.arange(count), sentence.tree.relations.index("nsubj")
    verb = sentence.tree.governors[subject]
    weights[0, places, places - 1] = 1
    weights[1, places, (places + 1) % count] = random.random(count) < 0.8
    weights[2][np.ix_(words == subject, words == verb)] = 1
    weights[3][np.ix_(words == verb, words == subject)] = 1
    weights[4, :, np.argmax(sentence.tokens)] = 1
    weights[5, :, -1] = 1
    return weights / weights.sum(-1, keepdims=True)


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    sentences = [make_sentence(random, index) for index in range(200)]
    detector = RoleDetector(7, sentences)
    for sentence in sentences:
        detector.add(sentence, attention(sentence, random))
    return detector.table()


def test_each_head_gets_its_own_role_and_no_other(table):
    assert table["roles"].tolist() == ["positional", "", "syntactic", "syntactic", "rare", "", ""]
    assert table["relations"].tolist() == ["", "", "nsubj_up", "nsubj_down", "", "", ""]
    assert table["offset"][:2].tolist() == [-1, 1]
    assert table["offset_share"][:2].tolist() == pytest.approx([1, 0.8], abs=0.03)


def test_a_relation_that_a_fixed_offset_finds_makes_no_head_syntactic(table):
    assert table["amod_up_baseline"][0] == 1
    assert table["nsubj_up_baseline"][0] < 0.2
    assert table["nsubj_up"][2] == 1


def test_tokens_map_to_words_after_a_prompt():
    tree = Tree(words=["ba", "xy", "\u200b", "de"], governors=[], relations=[])
    encoding = Encoding(task="translation", prompt="ki lo {text}")
    (sentence,) = encode_trees(tiny_text.model("t5"), tiny.tokenizer(), [tree], encoding)
    assert sentence.tokens == tiny.tokenizer()("ki lo ba xy de")["input_ids"]
    assert sentence.words == [-1, -1, -1, 0, 1, 1, 1, 3, -1]


def test_a_model_whose_head_looks_one_back_is_positional():
    model = tiny_text.model("t5")
    # Bucket 1 holds the previous token.
    model.encoder.block[0].layer[0].SelfAttention.relative_attention_bias.weight[1, 2] = 100
    trees = [Tree(words=text.split(), governors=[], relations=[]) for text in tiny_text.sentences(30)]
    table = model_roles(model, tiny.tokenizer(), trees, Encoding(task="translation"))
    found = table[table["roles"].str.contains("positional")]
    assert found[["layer", "head", "offset"]].to_numpy().tolist() == [[0, 2, -1], [1, 2, -1]]


@pytest.mark.parametrize("name", [*tiny.ARCHITECTURES, *tiny_text.TRANSLATORS])
def test_a_batch_gives_each_family_the_peaks_of_its_sentences_alone(name, monkeypatch):
    model = tiny.model(name) if name in tiny.ARCHITECTURES else tiny_text.model(name)
    trees = [Tree(words=text.split(), governors=[], relations=[]) for text in tiny_text.sentences(8)]
    batched = model_roles(model, tiny.tokenizer(), trees, Encoding(task=tiny.TAGGING))
    monkeypatch.setattr("headprune.experiments.head_roles.sentences._BATCH_TOKENS", 1)
    alone = model_roles(model, tiny.tokenizer(), trees, Encoding(task=tiny.TAGGING))
    assert batched[["offset_share", "rare_share"]].equals(alone[["offset_share", "rare_share"]])


def test_trees_skip_ranges_and_need_governors(tmp_path):
    rows = [("1-2", "zum", "_", "_"), ("1", "zu", "2", "case"), ("2", "dem", "0", "root"), ("2.1", "x", "_", "_")]
    text = "".join(f"{at}\t{word}\t_\tX\t_\t_\t{head}\t{relation}\t_\t_\n" for at, word, head, relation in rows)
    path, source = tmp_path / "t.conllu", Source(language="de", split="dev", files=[str(tmp_path / "t.conllu")])
    path.write_text(text.replace("case", "nsubj:pass"))
    assert read_trees(source, 9, 0).trees == [Tree(words=["zu", "dem"], governors=[1, -1], relations=["nsubj", "root"])]
    path.write_text(text.replace("\t2\tcase", "\t_\t_"))
    with pytest.raises(InputError, match=r"t\.conllu, line \d"):
        read_trees(source, 9, 0)
