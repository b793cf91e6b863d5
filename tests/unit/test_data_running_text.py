"""Plain text, questions and parallel text, as people save them."""

import gzip
import json

import pandas as pd
import pytest
import tiny_text
from reading import read_examples

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.data.subsets import split_questions
from headprune.errors import InputError

ENGLISH, GERMAN = ['He said "no", twice.', "NA", "It rains."], ["Er sagte zweimal nein.", "k. A.", "Es regnet."]
PAIRS = pd.DataFrame({"en": ENGLISH, "de": GERMAN})


def source(path, content=None, **more):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Source(**({"language": "de", "split": "dev", "files": [str(path)], "source_language": "en"} | more))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "\n".join(ENGLISH)),
        ("a.txt", "\ufeff" + "\r\n\r\n".join(ENGLISH * 2)),
        ("a.txt.gz", gzip.compress("\n".join(ENGLISH).encode())),
        ("a.csv", pd.DataFrame({"id": [1, 2, 3], "text": ENGLISH}).to_csv(index=False)),
        ("a.jsonl", "\n".join(json.dumps({"text": text}) for text in ENGLISH)),
        ("a.parquet", pd.DataFrame({"context": ENGLISH}).to_parquet()),
        ("a.csv", pd.DataFrame({"text": ENGLISH}).to_csv(index=False, header=False)),
        ("a.csv", "\n".join(["text", *ENGLISH])),
        ("a.csv", "Our report\n\n" + pd.DataFrame({"text": ENGLISH}).to_csv(index=False)),
        ("a.csv", "# Exported today\n" + pd.DataFrame({"id": [1, 2, 3], "text": ENGLISH}).to_csv(index=False)),
        ("a.csv", pd.DataFrame({"text": ENGLISH}).to_csv()),
        ("a.csv", pd.DataFrame({"text": ENGLISH, "neutral": [0, 1, 0]}).to_csv(index=False)),
    ],
    ids=range(12),
)
def test_plain_text(tmp_path, name, content):
    items = read_examples(source(tmp_path / name, content), "language_modeling").items
    assert items == [Example((text,), ()) for text in ENGLISH]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "\n".join(map("\t".join, zip(ENGLISH, GERMAN, strict=True)))),
        ("a.csv", PAIRS[["de", "en"]].to_csv(index=False)),
        ("a.csv", PAIRS.set_axis(["source", "target"], axis=1).to_csv(index=False, sep=";")),
        ("a.jsonl", "\n".join(json.dumps({"translation": pair}) for pair in PAIRS.to_dict("records"))),
        ("a.csv", "Our report,\n,\n" + PAIRS.to_csv(index=False)),
        ("a.csv", "Pairs, second batch\n\n" + PAIRS.to_csv(index=False)),
    ],
    ids=range(6),
)
def test_parallel_text(tmp_path, name, content):
    items = read_examples(source(tmp_path / name, content), "translation").items
    assert [item.texts + item.labels for item in items] == list(zip(ENGLISH, GERMAN, strict=True))


def test_aligned_files_never_slip_and_labelled_pairs_are_not_translations(tmp_path):
    def read(english, german, suffix="txt"):
        originals = source(tmp_path / f"en.{suffix}", english, language="en")
        found = read_examples(source(tmp_path / f"de.{suffix}", german, originals=originals), "translation")
        return [item.texts + item.labels for item in found.items]

    assert read("one\n\nthree\n", "eins\nzwei\ndrei") == [("one", "eins"), ("three", "drei")]
    english, german = (
        f"{texts[0]}\t{texts[1]}\tneutral\n{texts[0]}\t{texts[2]}\tentailment\n" * 9 for texts in (ENGLISH, GERMAN)
    )
    assert read(english, german, "tsv") == list(zip(ENGLISH, GERMAN, strict=True))
    with pytest.raises(InputError, match=r"has 2 texts, but .* has 1"):
        read("one\ntwo", "eins")
    with pytest.raises(InputError, match=r"data\.aligned"):
        read_examples(source(tmp_path / "de.tsv"), "translation")


def test_squad_and_the_hubs_rows_give_the_same_questions(tmp_path):
    nested = source(tiny_text.write_squad(tmp_path / "q.json", "de", 5))
    items = read_examples(nested, "question_answering").items
    rows = [
        {"context": item.texts[0], "question": item.texts[1], "answers": {"text": item.labels, "answer_start": [0]}}
        for item in items
    ]
    assert len(items) == 10
    assert (
        read_examples(source(tmp_path / "q.parquet", pd.DataFrame(rows).to_parquet()), "question_answering").items
        == items
    )
    assert len(read_examples(nested, "language_modeling").items) == 5
    with pytest.raises(InputError, match=r"q\.json, line 1"):
        read_examples(source(tmp_path / "q.json", (tmp_path / "q.json").read_text()[:-9]), "question_answering")


def test_a_text_in_one_csv_column_may_span_lines(tmp_path):
    texts = ["One, two\nand three.", *ENGLISH]
    file = source(tmp_path / "a.csv", pd.DataFrame({"text": texts}).to_csv(index=False))
    assert [item.texts[0] for item in read_examples(file, "language_modeling").items] == texts


def test_a_table_of_questions_needs_plain_answers(tmp_path):
    def read(answers):
        table = pd.DataFrame({"Context": ENGLISH[0], "Question": ["What?", "What else?"], "Answers": [answers] * 2})
        return read_examples(source(tmp_path / "q.csv", table.to_csv(index=False)), "question_answering").items

    assert [item.labels for item in read("no")] == [("no",)] * 2
    for printed in ({"text": ["no"], "answer_start": [9]}, ["no"], [{"text": "no"}]):
        with pytest.raises(InputError, match=r"q\.csv, line 2: the answers are a list"):
            read(printed)


def test_held_out_questions_share_no_paragraph_with_training_or_scoring(tmp_path):
    file = source(tiny_text.write_squad(tmp_path / "q.json", "de", 20))
    scored = Examples(read_examples(file, "language_modeling").items[:5])
    parts = (*split_questions(None, read_examples(file, "question_answering"), scored, 8, 0), scored)
    training, held_out, used = ({item.texts[0] for item in part.items} for part in parts)
    assert len(held_out) == 20 - len(training | used) >= 11
    assert not held_out & (training | used)


@pytest.mark.parametrize(
    ("task", "table"),
    [("language_modeling", PAIRS[["en"]].set_axis(["text"], axis=1)), ("translation", PAIRS)],
    ids=["one column", "two"],
)
def test_a_code_fence_is_refused_until_it_is_deleted(tmp_path, task, table):
    content = table.to_csv(index=False)
    with pytest.raises(InputError, match=r"a\.csv, line 2: is a code fence\. Delete it"):
        read_examples(source(tmp_path / "a.csv", f"\n```csv\n{content}```\n"), task)
    assert [item.texts[0] for item in read_examples(source(tmp_path / "a.csv", content), task).items] == ENGLISH


def test_a_treebank_is_not_plain_text(tmp_path):
    file = source(tmp_path / "a.conllu", "1\tHi\t_\tINTJ\t_\t_\t0\troot\t_\t_\n")
    with pytest.raises(InputError, match=r"a\.conllu: CoNLL-U holds a tag for each word"):
        read_examples(file, "language_modeling")


def test_unknown_names_above_repeated_values_need_the_header_key(tmp_path):
    content = "from,to\nHi.,Hallo.\nHello.,Hallo.\n"
    with pytest.raises(InputError, match=r"line 1: may be column names or data.*data\.format\.header"):
        read_examples(source(tmp_path / "a.csv", content), "translation")
    settings = {"header": True, "columns": {"text": "from", "label": "to"}}
    items = read_examples(source(tmp_path / "a.csv", format=settings), "translation").items
    assert [item.texts + item.labels for item in items] == [("Hi.", "Hallo."), ("Hello.", "Hallo.")]


def test_a_configured_column_of_records_is_read_or_refused(tmp_path):
    def read(text):
        file = source(tmp_path / "a.parquet", PAIRS.to_parquet(), format={"columns": {"text": text}})
        return [item.texts[0] for item in read_examples(file, "language_modeling").items]

    assert read("de") == read(1) == GERMAN
    with pytest.raises(InputError, match=r"no columns 'body'.*data\.format\.columns\.text"):
        read("body")


def test_aligned_columns_may_be_headed_by_their_language(tmp_path):
    originals = source(tmp_path / "en.csv", PAIRS[["en"]].to_csv(index=False), language="en")
    file = source(tmp_path / "de.csv", PAIRS[["de"]].to_csv(index=False), originals=originals)
    items = read_examples(file, "translation").items
    assert [item.texts + item.labels for item in items] == list(zip(ENGLISH, GERMAN, strict=True))
