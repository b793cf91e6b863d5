"""The served tokenizer, as Transformers and the `tokenizers` library load it."""

import json
import unicodedata

import pytest
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from headprune.compact.tokenizer import needed_tokens, save_tokenizer, served_tokenizer
from headprune.tasks.tagging import word_gap

KINDS = ["unigram", "wordpiece", "byte-level bpe"]
RUSSIAN = ["кошка спит на окне, а собака лает во дворе.", "собака и кошка спят во дворе 24 часа, как в Boston."] * 9
OTHER = [
    "the walking dogs and the sleeping cats in Boston",
    "η γάτα κοιμάται στο παράθυρο",
    "żółta łódź płynie",
    "José Müller",
] * 9


def trained(kind):
    special = ["<s>", "<pad>", "</s>", "<unk>"]
    if kind == "unigram":
        core, trainer = Tokenizer(models.Unigram()), trainers.UnigramTrainer(special_tokens=special, unk_token="<unk>")
        core.pre_tokenizer, core.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    elif kind == "wordpiece":
        core, trainer = (
            Tokenizer(models.WordPiece(unk_token="<unk>")),
            trainers.WordPieceTrainer(special_tokens=special),
        )
        core.pre_tokenizer, core.decoder = pre_tokenizers.BertPreTokenizer(), decoders.WordPiece()
    else:
        trainer = trainers.BpeTrainer(special_tokens=special, initial_alphabet=pre_tokenizers.ByteLevel.alphabet())
        core = Tokenizer(models.BPE())
        core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.train_from_iterator(RUSSIAN + OTHER, trainer)
    # A special token at the end of the vocabulary must be renumbered.
    core.add_special_tokens(["<end>"])
    core.post_processor = processors.BertProcessing(("<end>", core.token_to_id("<end>")), ("<s>", 0))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", unk_token="<unk>")


@pytest.mark.parametrize("kind", KINDS)
def test_a_cut_tokenizer_splits_its_own_script_as_before_and_takes_any_other(kind, tmp_path):
    whole = trained(kind)
    kept = needed_tokens(whole, RUSSIAN[:1] * 20 + RUSSIAN[1:2])
    save_tokenizer(served_tokenizer(whole, 64, False, ["input_ids"], kept), tmp_path)
    cut = transformers.AutoTokenizer.from_pretrained(tmp_path)
    assert len(cut) == len(kept) < len(whole)
    for text in (*RUSSIAN[:2], "окно спит, 42"):
        assert [kept[each] for each in cut(text)["input_ids"]] == whole(text)["input_ids"]
    assert not any(part in cut.decode([each]) for each in range(len(cut)) for part in ("γά", "walk", "łó"))
    assert cut.unk_token_id not in cut("José Müller, γάτα")["input_ids"]
    assert max(cut(" ".join([*OTHER[:3], "你好"]))["input_ids"]) < len(kept)


def test_a_latin_language_keeps_its_own_alphabet_and_single_letters():
    whole = trained("wordpiece")
    tokens = set(whole.convert_ids_to_tokens(needed_tokens(whole, ["the dogs"])))
    assert {"sleeping", "ż"} <= tokens
    assert not {"łódź", "кошка"} & tokens
    assert "łódź" in whole.convert_ids_to_tokens(needed_tokens(whole, ["źle ół"]))


def test_many_texts_limit_the_vocabulary_to_their_own_tokens_and_the_likeliest(monkeypatch):
    whole, texts = trained("wordpiece"), ["the sleeping walker"] * 2000
    unlimited = needed_tokens(whole, texts)
    monkeypatch.setattr("headprune.compact.tokenizer._MOST_TOKENS", len(unlimited) - 10)
    limited = set(whole.convert_ids_to_tokens(needed_tokens(whole, texts)))
    assert len(limited) < len(unlimited)
    assert {*whole.tokenize(texts[0]), "ż"} <= limited


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("side", ["right", "left"])
def test_the_files_alone_compose_space_and_cut_text_as_the_study_did(kind, side, tmp_path):
    whole = trained(kind)
    whole.truncation_side = side
    words = f"{OTHER[2]} {OTHER[0]}".split()
    spaced = [word_gap(whole) + word for word in words]
    expected = whole(spaced, is_split_into_words=True, truncation=True, max_length=9)["input_ids"]
    save_tokenizer(served_tokenizer(whole, 9, True, ["input_ids"]), tmp_path)
    loaded, plain = (
        transformers.AutoTokenizer.from_pretrained(tmp_path),
        Tokenizer.from_file(f"{tmp_path}/tokenizer.json"),
    )
    for given in (words, spaced, [unicodedata.normalize("NFD", word) for word in words]):
        assert loaded(given, is_split_into_words=True, truncation=True)["input_ids"] == expected
        assert plain.encode(given, is_pretokenized=True).ids == expected
    assert len(expected) == 9
    assert json.loads((tmp_path / "tokenizer_config.json").read_text())["tokenizer_class"] == "PreTrainedTokenizerFast"
