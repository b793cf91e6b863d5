"""Files in the layouts of public data sets, and in folders as people keep them."""

import json
from pathlib import Path

import pandas as pd
import pytest
import tiny
import yaml
from reading import read_examples

from headprune.config.data import Data, Source
from headprune.config.sources import find_source
from headprune.data.labels import match_labels
from headprune.errors import InputError

RIVER = [("Rain", "O"), ("hit", "O"), ("Orla", "B-LOC")]
HASH = [("#", "O"), ("one", "O")]


@pytest.fixture
def read(tmp_path):
    def reader(name, text, task=tiny.TAGGING, **settings):
        (tmp_path / name).write_text(text, encoding="utf-8")
        source = Source(**{"language": "de", "split": "dev", "files": [str(tmp_path / name)], **settings})
        return read_examples(source, task)

    return reader


def pairs(examples):
    return [list(zip(item.texts, item.labels, strict=True)) for item in examples.items]


@pytest.mark.parametrize("row", ["{0} _ _ {1}", "{0}\t{1}", "{0} {1}"])
@pytest.mark.parametrize(
    "comment",
    [
        "# id 9f-1\tdomain=en",
        "# id: 4\n# text: Rain hit Orla\n# intent: a/b",
        "# sent_id = 4",
        "# a new sentence starts here",
    ],
)
def test_comments_are_skipped_and_a_hash_can_still_open_a_sentence(read, row, comment):
    blocks = ["\n".join([comment, *(row.format(*word) for word in words)]) for words in (RIVER, HASH)]
    assert pairs(read("dev.conll", "\n\n".join(blocks) + "\n")) == [RIVER, HASH]


@pytest.mark.parametrize("damaged", ["#rain", "# O"])
def test_a_damaged_word_is_no_comment(read, damaged):
    with pytest.raises(InputError, match="line 4"):
        read("dev.tsv", f"Rain\tO\nhit\tO\n\n{damaged}\nOrla\tB-LOC\nnow\tO\n")


def test_a_language_prefix_on_every_word_is_removed_with_a_notice(read):
    found = read("dev.txt", "".join(f"de:{word}\t{tag}\n" for word, tag in RIVER))
    assert (pairs(found), "'de:'" in found.notices[0]) == ([RIVER], True)
    assert read("dev.txt", "http://a.b\tO\nworks\tO\n").items[0].texts[0] == "http://a.b"


@pytest.mark.parametrize(("tag", "glued"), [("I-ORG", "Bakers'I-ORG"), ("NOUN", "bakersNOUN")])
def test_a_word_that_ran_into_its_tag_is_refused_at_its_line(read, tag, glued):
    text = f"The O\nOrla {tag}\n40 {glued}\nmet O\n"
    with pytest.raises(InputError, match="line 3"):
        read("train.txt", text)
    assert read("train.txt", text, label_map={glued: glued}).items[0].labels[2] == glued


def test_an_unknown_tag_is_placed_within_its_sentence(read):
    with pytest.raises(InputError, match="line 1, word 3"):
        match_labels(read("dev.txt", "Rain O\nhit O\nOrla B-GEO\n"), ["O", "B-LOC"])


@pytest.mark.parametrize("settings", [{}, {"quoting": True}])
def test_a_quote_in_two_spellings_is_one_word(read, settings):
    found = read("dev.txt", '"""" O\nRain O\n"""" O\n\n" O\nhit O\n', format=settings)
    assert ([item.texts for item in found.items], found.notices) == ([('"', "Rain", '"'), ('"', "hit")], [])


def test_a_pair_without_texts_is_skipped_and_other_gaps_need_the_key(read):
    rows = "id\tsentence1\tsentence2\tlabel\n1\tIt rains .\tRain falls .\t1\n2\t\t\t0\n"
    found = read("dev.tsv", rows, tiny.TEXTS)
    assert (len(found.items), "line 3" in found.notices[0]) == (1, True)
    with pytest.raises(InputError, match=r"line 4.*skip_empty"):
        read("dev.tsv", rows + "3\tIt snows .\t\t0\n", tiny.TEXTS)
    assert len(read("dev.tsv", rows + "3\tIt snows .\t\t0\n", tiny.TEXTS, format={"skip_empty": True}).items) == 1


def test_a_file_of_several_splits_gives_the_one_that_is_asked_for(read):
    def rows(*splits):
        return "\n".join(
            json.dumps({"locale": "de-DE", "partition": each, "intent": "a", "utt": each}) for each in splits
        )

    for split, wanted in (("dev", "validation"), ("test", "test")):
        found = read("all.jsonl", rows("train", "validation", "test"), tiny.TEXTS, split=split)
        assert [item.texts for item in found.items] == [(wanted,)]
    assert len(read("all.jsonl", rows("test", "test"), tiny.TEXTS).items) == 2
    with pytest.raises(InputError, match=r"data\.splits\.dev"):
        read("all.jsonl", rows("train", "eval"), tiny.TEXTS)
    assert len(read("all.jsonl", rows("train", "eval"), tiny.TEXTS, hub_split="eval").items) == 1


def test_a_split_may_stand_beside_a_sentences_first_word_only(read):
    rows = "word,tag,split\nSnow,O,train\nfell,O,\n\nRain,O,dev\nhit,O,\nOrla,B-LOC,\n"
    assert pairs(read("all.csv", rows)) == [RIVER]


def test_parts_and_language_codes_are_not_taken_for_backups(tmp_path):
    names = ["dev.part1.tsv", "dev.part2.tsv", "dev.swe"]
    for name in names:
        (tmp_path / name).touch()
    assert [
        Path(file).name for file in find_source(Data(dev="dev.*", test="t"), "dev", "sv", [tmp_path]).files
    ] == names


def test_unknown_column_names_above_sentences_are_never_read_as_a_sentence(read):
    table = "Deutsch,Englisch\nEs regnet heute.,It rains today.\nWir gehen heim.,We go home.\n"
    with pytest.raises(InputError, match="line 1: may be column names"):
        read("dev.csv", table, "translation", source_language="en")
    columns = {"columns": {"text": "Englisch", "label": "Deutsch"}}
    assert read("dev.csv", table, "translation", source_language="en", format=columns).items[0].texts == (
        "It rains today.",
    )
    with pytest.raises(InputError, match="line 1: may be column names"):
        read("dev.csv", "article\nIt rains today.\nWe go home.\n", "language_modeling")
    found = read("dev.csv", "article\nIt rains today.\nWe go home.\n", "language_modeling", format={"header": True})
    assert len(found.items) == 2


@pytest.mark.parametrize("name", ["dev.json", "dev.jsonl", "dev.txt"])
def test_a_long_json_array_on_one_line(read, name):
    frame = pd.DataFrame({"text": [f"{row} " + "word " * 60 for row in range(4000)], "label": "a"})
    assert len(read(name, frame.to_json(orient="records"), tiny.TEXTS).items) == 4000


@pytest.mark.parametrize("folder", ["data", "data {v2}", "data [2024]"])
def test_backups_are_never_data_whatever_the_folder_is_called(tmp_path, folder):
    (tmp_path / folder).mkdir()
    for name in ("dev-en.tsv", "dev-en.tsv~", "dev-en.tsv.bak", "dev-en.old.tsv", "dev-en.tsv.swp", "~$dev-en.xlsx"):
        (tmp_path / folder / name).touch()
    for data in (Data(folder=folder), Data(dev=f"{folder}/*dev-{{lang}}.*", test="t")):
        assert [Path(file).name for file in find_source(data, "dev", "en", [tmp_path]).files] == ["dev-en.tsv"]
    (tmp_path / folder / "dev-en.tsv.gz").touch()
    with pytest.raises(InputError, match="may be a copy"):
        find_source(Data(folder=folder), "dev", "en", [tmp_path])


def test_only_the_needed_split_of_a_hub_data_set_is_read(tmp_path):
    pd.DataFrame({"text": ["It rains."], "label": [1]}).to_parquet(tmp_path / "validation.parquet")
    (tmp_path / "train.parquet").write_bytes((tmp_path / "validation.parquet").read_bytes()[:-30])
    files = [{"split": split, "path": f"{split}.parquet"} for split in ("validation", "train")]
    features = [
        {"name": "text", "dtype": "string"},
        {"name": "label", "dtype": {"class_label": {"names": ["dry", "wet"]}}},
    ]
    card = {
        "configs": [{"config_name": "en", "data_files": files}],
        "dataset_info": [{"config_name": "en", "features": features}],
    }
    (tmp_path / "README.md").write_text(f"---\n{yaml.safe_dump(card)}---\n")
    found = read_examples(Source(language="en", split="dev", hub=str(tmp_path), subset="en"), tiny.TEXTS)
    assert [(item.texts, item.labels) for item in found.items] == [(("It rains.",), ("wet",))]


NUMBERED = {"columns": {"text": 1, "label": 2}}


def test_double_hash_comments_may_hold_tabs_and_a_space_is_a_word(read):
    text = "## names : CHAR\tTAG\n## s1\t<비:X> 와\n비\tB-X\n \tO\n와\tO\n\n## s2\t끝\n##\tO\n끝\tO\n"
    assert pairs(read("dev.tsv", text)) == [[("비", "B-X"), (" ", "O"), ("와", "O")], [("##", "O"), ("끝", "O")]]


@pytest.mark.parametrize("delimiter", ["\t", ",", " "])
@pytest.mark.parametrize("repeats", [1, 300])
def test_a_hash_above_numbered_words_is_a_comment(read, delimiter, repeats):
    blocks = [
        "#\twww.site.test\t[2001-02-03]\t\n" + "".join(f"{n}\t{w}\t{t}\tO\n" for n, (w, t) in enumerate(words, 1))
        for words in [RIVER, HASH] * repeats
    ]
    found = read("dev.txt", "\n".join(blocks).replace("\t", delimiter), format=NUMBERED)
    assert pairs(found) == [RIVER, HASH] * repeats


@pytest.mark.parametrize(("names", "settings"), [("word\ttag", {}), ("Wort\tArt", {"header": True, **NUMBERED})])
def test_a_hash_may_name_the_column_of_numbers(read, names, settings):
    assert pairs(read("dev.tsv", f"#\t{names}\n1\tRain\tO\n2\thit\tO\n3\tOrla\tB-LOC\n", format=settings)) == [RIVER]


@pytest.mark.parametrize("marker", ["0\t-DOCSTART-\tO\n\n", "#DOCSTART\n", "# text = Rain\n"])
def test_conllu_of_three_columns(read, marker):
    text = f"{marker}1\tRain\tO\n2-3\thitOrla\t_\n2\thit\tO\n3\tOrla\tB-LOC\n\n{marker}1\t#\tO\n2\tone\tO\n"
    assert pairs(read("dev.conllu", text, format=NUMBERED)) == [RIVER, HASH]


@pytest.mark.parametrize("word", ["{0}|{1}", "{0}|NN|{1}"])
def test_spacy_iob(read, word):
    sentences = [HASH, RIVER, [("|", "O"), ("a|b", "O")]]
    text = "-DOCSTART-|O\n" + "\n".join(" ".join(word.format(*each) for each in words) for words in sentences)
    assert pairs(read("dev.txt", text)) == sentences
    with pytest.raises(InputError, match="line 5: 'fell' is not a word with"):
        read("dev.txt", f"{text}\n{word.format('Snow', 'O')} fell")


def test_a_word_per_line_with_bars_is_a_table(read):
    assert pairs(read("dev.iob", "Rain|O\nhit|O\nOrla|B-LOC\n\n#|O\none|O\n")) == [RIVER, HASH]


@pytest.mark.parametrize("line", ["__label__{1} {0}", "__label__{1}\t{0}", "{0} __label__{1}"])
def test_fasttext(read, line):
    rows = [("it pours, again", "wet"), ("which loop is fastest?", "C#")]
    text = "\n".join(line.format(*row) for row in rows)
    assert pairs(read("dev.txt", text, tiny.TEXTS)) == [[row] for row in rows]
    assert read("dev.txt", text, tiny.TEXTS, label_map={"__label__wet": "rain"}).items[0].labels == ("rain",)
    with pytest.raises(InputError, match=r"line 3: has 2 labels.*Multi-label"):
        read("dev.txt", text + "\n__label__wet __label__cold it sleets", tiny.TEXTS)
    with pytest.raises(InputError, match="line 3: has no label"):
        read("dev.txt", text + "\nit sleets", tiny.TEXTS)


@pytest.mark.parametrize(
    ("key", "fields"),
    [
        ("label", None),
        ("entities", ("start_offset", "end_offset", "label")),
        ("spans", ("start", "end", "label")),
    ],
)
@pytest.mark.parametrize("name", ["dev.jsonl", "dev.csv"])
def test_spans_become_tags(read, key, fields, name):
    texts = {
        "It's dry.": [],
        " Zoe\u0308 Ash, Bo Cy.": [[14, 16, "PER"], [1, 9, "PER"], [10, 14, "PER"]],
        "我去南山。": [[2, 4, "LOC"]],
    }
    spans = [[dict(zip(fields, span, strict=True)) if fields else span for span in row] for row in texts.values()]
    frame = pd.DataFrame({"text": list(texts), key: spans})
    saved = frame.to_json(orient="records", lines=True) if name == "dev.jsonl" else frame.to_csv(quoting=1)
    assert pairs(read(name, saved)) == [
        [("It's", "O"), ("dry", "O"), (".", "O")],
        [("Zoë", "B-PER"), ("Ash", "I-PER"), (",", "O"), ("Bo", "B-PER"), ("Cy", "B-PER"), (".", "O")],
        [("我", "O"), ("去", "O"), ("南", "B-LOC"), ("山", "I-LOC"), ("。", "O")],
    ]


@pytest.mark.parametrize(
    ("spans", "message"),
    [([[0, 8, "A"], [5, 8, "B"]], "overlap"), ([[5, 9, "A"]], "marks no words"), ([[0, "A"]], "marks no words")],
)
def test_spans_that_give_no_tags_are_refused(read, spans, message):
    with pytest.raises(InputError, match=f"line 1: .*{message}"):
        read("dev.jsonl", json.dumps({"text": "Rain hit", "label": spans}))


@pytest.mark.parametrize(
    ("text", "task"),
    [
        ("It rains.\nIt is dry.\nWe go home.\n", tiny.TEXTS),
        ("It rains, again.\nIt is dry.\nWell, we go home.\n", tiny.TEXTS),
        ("Well, it rains all day.\nYes, we go home now.\n", tiny.TEXTS),
        ("id,text\n1,It rains.\n2,It is dry.\n", tiny.TEXTS),
        ("0\n1\n1\n", tiny.TEXTS),
        ("Rain hit Orla\nSnow fell\nWe went home today\n", tiny.TAGGING),
    ],
)
def test_texts_whose_labels_are_in_a_second_file_are_refused_with_the_cure(read, text, task):
    with pytest.raises(InputError, match=r"dev\.txt.*second file.*paste"):
        read("dev.txt", text, task)


def test_a_dash_among_tags_never_drops_a_sentence_unasked(read):
    text = "well\tRB\n-\t-\nfed\tVBN\n\nRain\tNN\nfell\tVBD\n"
    with pytest.raises(InputError, match=r"line 1, word 2: '-' may be a tag.*data\.label_map"):
        read("dev.tsv", text)
    assert read("dev.tsv", text, label_map={"-": "-"}).items[0].labels == ("RB", "-", "VBN")
    assert pairs(read("dev.tsv", text, label_map={"-": "-1"})) == [[("Rain", "NN"), ("fell", "VBD")]]


def test_a_passage_beside_a_question_is_never_left_out_unasked(read):
    text = "question,passage,label\nis it wet,It rained all day.,yes\n"
    with pytest.raises(InputError, match="'passage' may be the second text"):
        read("dev.csv", text, tiny.TEXTS)
    for columns, texts in (({"text_pair": "passage"}, 2), ({"text": "question"}, 1)):
        [item] = read("dev.csv", text, tiny.TEXTS, format={"columns": columns}).items
        assert item.texts == ("is it wet", "It rained all day.")[:texts]


def test_spans_on_a_text_that_was_decomposed_later_are_refused(read):
    with pytest.raises(InputError, match="line 1: a span ends between a letter and its accent"):
        read("dev.jsonl", json.dumps({"text": "Zoe\u0308 ran", "label": [[0, 3, "PER"]]}))
