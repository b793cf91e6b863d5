"""Token classification, from files with a word a row or a sentence a row."""

import csv
import io
import json
import random
import sys
import tracemalloc

import pytest
from reading import read_examples

from headprune.config.data import Source
from headprune.data.labels import match_labels
from headprune.errors import InputError

SENTENCES = [
    [("#", "SYM"), ("tag", "NOUN"), (",", "PUNCT"), ("señor", "NOUN")],
    [('"', "PUNCT"), ("NA", "PROPN"), ('"', "PUNCT"), ("null", "ADJ"), ("nan", "NOUN")],
    [("Dogs", "NOUN"), ("run", "VERB"), (".", "PUNCT")],
]
LISTS = [[list(items) for items in zip(*sentence, strict=True)] for sentence in SENTENCES]
WORDS = [(number, word, tag) for number, sentence in enumerate(SENTENCES) for word, tag in sentence]


def blocks(pattern, sentences=SENTENCES):
    return "\n".join(
        "".join(pattern.format(id=n, word=word, tag=tag) + "\n" for n, (word, tag) in enumerate(sentence, 1))
        for sentence in sentences
    )


def written(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def pairs_of(examples):
    return [list(zip(item.texts, item.labels, strict=True)) for item in examples.items]


@pytest.fixture
def read(tmp_path):
    def read(content, name="dev.txt", language="en", **settings):
        (tmp_path / name).write_bytes(content.encode())
        source = Source(language=language, split="dev", files=[str(tmp_path / name)], format=settings)
        return read_examples(source, "token_classification")

    return read


TREEBANK_LINE = "{id}\t{word}\t_\t{tag}\tx{tag}\t_\t0\tdep\t_\t_"
TSV, CONLLU = blocks("{word}\t{tag}"), "# text = a, b\n" + blocks(TREEBANK_LINE)
BROKEN_ROWS = [row for sentence in SENTENCES for row in [*sentence, ("", "")]]
SAVED = {
    "tsv": TSV,
    "crlf and bom": "\ufeff" + TSV.replace("\n", "\r\n"),
    "doubled cr": TSV.replace("\n", "\r\r\n"),
    "wide gaps": TSV.replace("\n\n", "\n\t\n\n"),
    "title and header": "Tagged words\n\nWord\tTag\n" + TSV,
    "comments": "# sent_id = 1\n" + TSV,
    "tag first": blocks("{tag}\t{word}"),
    "spaces": blocks("{word}  {tag}"),
    "unquoted semicolons": blocks("{word};{tag}"),
    "csv": written(BROKEN_ROWS),
    "quoted tsv": written(BROKEN_ROWS, delimiter="\t"),
    "sentence ids": written([("sentence_id", "token", "upos"), *WORDS]),
    "id on the first word": written(
        [("Sentence #", "Word", "POS")]
        + [("" if n else f"s{i}", *pair) for i, sentence in enumerate(SENTENCES) for n, pair in enumerate(sentence)]
    ),
    "json lines": "\n".join(json.dumps({"tokens": words, "pos_tags": tags}) for words, tags in LISTS),
    "python lists in csv": written([("tokens", "tags"), *LISTS]),
    "spaced lists": written([("text", "labels"), *([" ".join(items) for items in row] for row in LISTS)]),
    "conllu": CONLLU,
    "conllu without blank lines": CONLLU.replace("\n\n", "\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_same_sentences(read, form):
    assert pairs_of(read(SAVED[form])) == SENTENCES


def test_origin_is_the_first_word(read):
    assert [item.origin for item in read(TSV).items] == ["dev.txt, line 1", "dev.txt, line 6", "dev.txt, line 12"]


def test_conll_2003(read):
    content = "-DOCSTART- -X- -X- O\n\nAda NNP B-NP B-PER\nsang VBD B-VP O\n\n# # O O\nOslo NNP B-NP B-LOC\n"
    assert pairs_of(read(content)) == [[("Ada", "B-PER"), ("sang", "O")], [("#", "O"), ("Oslo", "B-LOC")]]
    assert read(content, columns={"text": 0, "label": 1}).items[0].labels == ("NNP", "VBD")


def test_conllu_skips_ranges_and_empty_nodes_and_keeps_spaces(read):
    words = [("1-2", "zum", "_"), (1, "zu", "ADP"), (2, "dem", "DET"), ("2.1", "ist", "AUX"), (3, "10 000", "NUM")]
    content = "\n".join(TREEBANK_LINE.format(id=n, word=word, tag=tag) for n, word, tag in words)
    assert pairs_of(read(content)) == [[("zu", "ADP"), ("dem", "DET"), ("10 000", "NUM")]]


def test_conllu_takes_only_the_settings_that_concern_it(read):
    others = {"encoding": "cp1252", "delimiter": ";", "header": True, "quoting": True}
    assert pairs_of(read(CONLLU, columns={"text": "Wort", "label": 1}, **others)) == SENTENCES
    assert read(CONLLU, columns={"label": "xpos"}).items[2].labels == ("xNOUN", "xVERB", "xPUNCT")


def test_sentences_without_words_or_tags_are_skipped(read):
    examples = read(blocks(TREEBANK_LINE, [*SENTENCES, [("_", "DET"), ("_", "NOUN")], [("Hi", "INTJ"), ("Bo", "_")]]))
    assert pairs_of(examples) == SENTENCES
    assert "whose words are all '_'" in examples.notices[0]
    assert "no gold label" in examples.notices[1]


def test_language_column(read):
    content = "lang,word,tag\nen,Dogs,NOUN\nen,run,VERB\nno,Hunder,NOUN\nno,løper,VERB\n\nno,Ja,INTJ\n"
    assert pairs_of(read(content, language="no")) == [[("Hunder", "NOUN"), ("løper", "VERB")], [("Ja", "INTJ")]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TSV + "loud\n", r"line 15: has 1 field\(s\) where 2 are due"),
        (TSV + "\tADJ\n", "line 15: the text is empty"),
        (TSV.replace("\n\n", "\n") * 2, r"line 1: all 24 rows run together.*data\.format\.columns\.sentence"),
        (TSV.replace("\n", "\n\n"), "line 1: every word stands alone"),
        (blocks("{word}\t{tag}\tNOUN"), r"line 1: .*data\.format\.columns"),
        (blocks("{id}\t{word}\tO"), r"line 1: .*data\.format\.columns"),
        ("word,pos,ner\nAda,PROPN,B-PER\n", "'pos' and 'ner' could both be the label"),
        ("It was a fine film\tgood\nIt was far too long\tgood\n", "task: text_classification"),
        ('{"tokens": ["Dogs", "run"], "tags": ["NOUN"]}', "line 1: has 2 words but 1 tags"),
        ("tokens,tags\n['Dogs' 'run'],['NOUN' 'VERB']\n", "line 2: cannot read the list"),
        (blocks(TREEBANK_LINE, [[("_", "DET"), ("_", "NOUN")]]), "line 1: every word is '_'"),
        (CONLLU + "4\tcut", "line 16: CoNLL-U has 10 fields"),
        (CONLLU.replace("2\trun", "7\trun"), "line 14: the word id is '7' where 2 is due"),
    ],
    ids=lambda value: value[:30],
)
def test_refusals_name_the_place_and_the_cure(read, content, message):
    with pytest.raises(InputError, match=rf"dev\.txt.*{message}"):
        read(content)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["a word a row", "json lines", "conllu"])
def test_memory_stays_under_15_times_the_file(read, form, monkeypatch):
    choose, tags = random.Random(0).choices, ["NOUN", "VERB", "ADJ"]
    words = [f"w{number}é" for number in range(1000)]
    sentences = [list(zip(choose(words, k=18), choose(tags, k=18), strict=True)) for _ in range(1500)]
    if form == "json lines":
        records = (dict(zip(("tokens", "tags"), zip(*pairs, strict=True), strict=True)) for pairs in sentences)
        content = "\n".join(json.dumps(record, ensure_ascii=False) for record in records)
    else:
        content = blocks(TREEBANK_LINE if form == "conllu" else "{word}\t{tag}", sentences)
    read(TSV)  # so that imports are not counted
    # Python's own pool holds the names of all loaded modules, and may grow by megabytes at any moment.
    pool = {}
    monkeypatch.setattr(sys, "intern", lambda text: pool.setdefault(text, text))
    tracemalloc.start()
    try:
        examples = read(content)
        matched = match_labels(examples, [tag.lower() for tag in tags])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert pairs_of(examples) == sentences
    assert matched.items[0].labels == tuple(tag.lower() for _, tag in sentences[0])
    assert peak < 15 * len(content.encode())
