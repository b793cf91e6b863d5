"""Text classification: every way of saving the same rows gives the same examples, or a message with the cure."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import unicodedata
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reading import read_examples

from headprune.config.data import Source
from headprune.data import contents
from headprune.errors import InputError

HEADER = ("premise", "hypothesis", "label")
ROWS = [
    ("The café opens at nine, I think.", "It opens in the morning.", "entailment"),
    ('She said "no" twice.', "She never spoke; not once.", "contradiction"),
    ('"Rain fell on Zürich.', "NA", "neutral"),
    ('Two dogs ran off."', "null", "entailment"),
]


def joined(rows, delimiter="\t"):
    return "".join(delimiter.join(row) + "\n" for row in rows)


def written(rows, **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, **dialect).writerows(rows)
    return buffer.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), buffer := io.BytesIO())
    return buffer.getvalue()


def rows_of(examples):
    return [(*item.texts, *item.labels) for item in examples.items]


@pytest.fixture
def read(tmp_path):
    def read(*files, name="dev.tsv", language="en", label_map=None, **settings):
        paths = [tmp_path / f"{index or ''}{name}" for index in range(len(files))]
        for path, content in zip(paths, files, strict=True):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        source = Source(
            language=language, split="dev", files=map(str, paths), format=settings, label_map=label_map or {}
        )
        return read_examples(source, "text_classification")

    return read


TSV, CSV = joined(ROWS), written([HEADER, *ROWS])
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
JSON_LINES = "\n".join(map(json.dumps, RECORDS))
SAVED = {
    "tsv with unbalanced quotes": TSV,
    "crlf": TSV.replace("\n", "\r\n"),
    "cr": TSV.replace("\n", "\r"),
    "bom": TSV.encode("utf-8-sig"),
    "utf-16": TSV.encode("utf-16"),
    "utf-32": TSV.encode("utf-32"),
    "utf-32, big end first": ("\ufeff" + TSV).encode("utf-32-be"),
    "decomposed accents": unicodedata.normalize("NFD", TSV),
    "gzip": gzip.compress(TSV.encode()),
    "bzip2": bz2.compress(TSV.encode()),
    "xz": lzma.compress(TSV.encode()),
    "blank rows": "\n" + TSV.replace("\n", "\n \t\n"),
    "trailing tabs": TSV.replace("\n", "\t\n"),
    "pipes": written(ROWS, delimiter="|"),
    "title without header": "My pairs\n\n" + TSV,
    "csv": CSV,
    "csv without header": written(ROWS),
    "semicolons": written([HEADER, *ROWS], delimiter=";"),
    "sep line": "sep=;\n" + written(ROWS, delimiter=";"),
    "quoted tsv": written([HEADER, *ROWS], delimiter="\t"),
    "fully quoted tsv": written(ROWS, delimiter="\t", quoting=csv.QUOTE_ALL),
    "title": "Pairs, second batch\nExported,today\n\n" + CSV,
    "other order": written([row[::-1] for row in [HEADER, *ROWS]]),
    "other names": written([("Sentence 1 ", "SENTENCE2", "Gold label"), *ROWS]),
    "misspelt training header": joined([("premise", "hypo", "label"), *ROWS]),
    "glue columns": joined(
        [("index", "null", "null", "sentence1", "sentence2", "label1", "gold_label")]
        + [("7", "", "", first, second, "neutral", label) for first, second, label in ROWS]
    ),
    "joined files": written([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "json lines": JSON_LINES,
    "parquet": parquet(RECORDS),
    "xlsx": workbook(data=[["Pairs"], [], *([None, *row] for row in [HEADER, *ROWS])], notes=[["Ask me"]]),
    "xlsx without header": workbook(data=ROWS),
}


@pytest.mark.parametrize("form", SAVED)
def test_saved_forms_give_the_same_examples(read, form):
    assert rows_of(read(SAVED[form])) == ROWS


def test_json_array(read):
    assert rows_of(read(json.dumps(RECORDS, indent=1), name="dev.json")) == ROWS


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (TSV.encode("cp1252"), {"encoding": "cp1252"}),
        (TSV.encode("utf-16-le"), {"encoding": "utf-16-le"}),
        (joined(ROWS, "~"), {"delimiter": "~", "quoting": False}),
        (written([("A", "B", "C"), *ROWS]), {"header": True}),
        (written([("A", "B", "C"), *ROWS]), {"columns": {"text": "A", "text_pair": "B", "label": "C"}}),
        (joined(row[::-1] for row in ROWS), {"columns": {"text": 2, "text_pair": 1, "label": 0}}),
        (workbook(de=[HEADER, ROWS[0]], en=[HEADER, *ROWS]), {"sheet": "{lang}"}),
    ],
)
def test_settings_settle_doubts(read, content, settings):
    assert rows_of(read(content, **settings)) == ROWS


@pytest.mark.parametrize("content", [parquet(RECORDS), JSON_LINES])
def test_settings_for_other_files_do_no_harm(read, content):
    columns = {"text": "Satz", "label": 0}
    examples = read(content, encoding="cp1251", delimiter=";", header=False, sheet="x", columns=columns)
    assert rows_of(examples) == ROWS
    assert "has no column 'Satz'" in examples.notices[0]


def test_utf8_tsv_beside_legacy_csv(read):
    legacy = written(ROWS, delimiter=";").encode("cp1252")
    examples = read(legacy, TSV, encoding="cp1252", delimiter=";")
    assert rows_of(examples) == ROWS + ROWS
    assert examples.items[5].origin == "1dev.tsv, line 2"


def test_a_legacy_encoding_never_applies_to_unicode(read):
    text = "Z\x1b[1mürich is fine.\tgood\n"
    examples = read(text, text.encode("utf-16"), text.encode("utf-32"), text.encode("utf-8-sig"), encoding="cp1252")
    assert rows_of(examples) == [("Z\x1b[1mürich is fine.", "good")] * 4


def test_a_damaged_file_with_a_mark_is_not_read_as_legacy_text(read):
    with pytest.raises(InputError, match="line 5: not"):
        read(TSV.encode("utf-8-sig") + b"Caf\xe9.\tIt is.\tneutral\n", encoding="cp1252")


def test_an_encoding_that_passes_for_ascii(read):
    assert rows_of(read("雨です。\tgood\n".encode("iso2022_jp"), encoding="iso2022_jp")) == [("雨です。", "good")]


@pytest.mark.parametrize("encoding", ["latin-99", "base64"])
def test_unknown_encoding(read, encoding):
    with pytest.raises(InputError, match=rf"data\.format\.encoding is '{encoding}'"):
        read(TSV.encode("cp1252"), encoding=encoding)


def test_contents_decide_the_compression(read):
    assert rows_of(read(TSV, name="dev.tsv.gz")) == ROWS


def test_enclosed_tsv_fields_may_hold_tabs_and_line_breaks(read):
    rows = [("Fine.\nReally.", "good"), ("Dull\tand long.", "bad"), ("Nice.", "good")]
    assert rows_of(read(written([("text", "label"), *rows], delimiter="\t"))) == rows


def test_a_json_array_may_be_one_long_line(read):
    assert rows_of(read(json.dumps(RECORDS * 3000), name="dev.json")) == ROWS * 3000


def test_origins_count_the_lines_of_the_file(read):
    examples = read('Reviews\n\ntext,label\n"Fine.\nReally.",good\nDull.,bad\n', name="dev.csv")
    assert rows_of(examples) == [("Fine.\nReally.", "good"), ("Dull.", "bad")]
    assert [item.origin for item in examples.items] == ["dev.csv, line 4", "dev.csv, line 6"]
    assert examples.notices == ["dev.csv: everything above line 3 was skipped as a title."]


def test_control_characters_do_not_break_lines(read):
    assert rows_of(read("One\x1d two\u2028three.\tgood\n")) == [("One\x1d two\u2028three.", "good")]


def test_label_first(read):
    examples = read("ham\tSee you at six.\nspam\tYou won a boat!\nham\tOn my way.\nspam\tCheap boats here.\n")
    assert rows_of(examples)[1] == ("You won a boat!", "spam")


def test_quoted_speech_in_tsv_is_kept_with_a_notice(read):
    examples = read('"Go home."\tangry\nCome in.\tkind\nSit down.\tkind\nOut!\tangry\n')
    assert examples.items[0].texts == ('"Go home."',)
    assert "data.format.quoting: true" in examples.notices[0]


LANGUAGES = (
    "language\tgold_label\tsentence1\tsentence2\n"
    "en\tneutral\tIt snows.\tIt is May.\n"
    "no\tneutral\tDet snør.\tDet er mai.\n"
    "zh_CN\tneutral\t下雪了。\t现在是五月。\n"
)


@pytest.mark.parametrize(("language", "premise"), [("en", "It snows."), ("no", "Det snør."), ("zh", "下雪了。")])
def test_language_column(read, language, premise):
    assert [item.texts[0] for item in read(LANGUAGES, language=language).items] == [premise]


def test_language_must_be_in_one_of_the_files(read):
    assert len(read(LANGUAGES, LANGUAGES.replace("no\t", "sw\t"), language="sw").items) == 1
    with pytest.raises(InputError, match="no rows in the language 'sw', only in en, no, zh-cn"):
        read(LANGUAGES, language="sw")


def test_rows_without_gold_label_are_skipped(read):
    examples = read(TSV + "It rains.\tIt pours.\t-\nIt hails.\tIt pours.\t-1\n")
    assert rows_of(examples) == ROWS
    assert "2 of 6 examples that have no gold label, the first at dev.tsv, line 5" in examples.notices[0]


@pytest.mark.parametrize(
    ("label_map", "labels"),
    [({-1: "bad", 1: "good"}, ["bad", "good"]), ({-1: -1}, ["-1", "1.0"]), ({-1: "-"}, ["1.0"])],
)
def test_label_map(read, label_map, labels):
    examples = read("text,label\nDull.,-1\nFine.,1.0\n", label_map=label_map)
    assert [item.labels[0] for item in examples.items] == labels


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no examples"),
        ("text,label\n", "has no examples"),
        ("It rains.\tIt pours.\t-\n", "has no labelled examples"),
        (("text,label\n" + CSV[26:]).encode("cp1252"), r"line 2: not utf-8 .*data\.format\.encoding"),
        (TSV.encode("utf-16-le"), r"line 1: .*data\.format\.encoding"),
        (TSV.encode("utf-32")[:-1], "line 4: .*Save it as UTF-8"),
        (f"```\n{CSV}```\n", "line 1: is a code fence"),
        (gzip.compress(TSV.encode())[:-20], "cannot be read"),
        (parquet(RECORDS)[:-20], "not a readable Parquet file"),
        (workbook(data=ROWS)[:-50], "not a readable xlsx file"),
        (b"\xd0\xcf\x11\xe0....", "Save it as plain xlsx"),
        (workbook(a=[HEADER, *ROWS], b=[HEADER, *ROWS]), r"several worksheets \(a, b\).*data\.format\.sheet"),
        (workbook(a=[("text", "label"), (datetime.date(2020, 1, 2), "good")]), "row 2: the text is not plain text"),
        (TSV + "It rains.\tneutral\n", r"line 5: has 2 field\(s\) where 3 are due"),
        (TSV + "It rains.\tIt pours.\t\n", "line 5: the label is empty"),
        ("text,label,notes\nFine.,good,\nWell, no.,bad,\n", r"line 3: has 4 field\(s\)"),
        ('text,label\n"Fine.,good\nDull.,bad\n', r"line 2: .*data\.format\.quoting"),
        ('text,label\n"Fine.,good\nDull.",bad\nNice.,good\n', r"line 2: .*data\.format\.quoting"),
        (joined(ROWS, "~").replace(",", "").replace(";", ""), r"line 1: .*data\.format\.delimiter"),
        (joined([("A", "B", "C"), *ROWS]), r"line 1: may be column names or data.*data\.format\.header"),
        (joined(row[::-1] for row in ROWS), r"line 1: .*data\.format\.columns\.label"),
        ("1\tA fine film.\tgood\n2\tA dull film.\tgood\n", r"column 0 holds ids or codes"),
        ("en\tA fine film.\tgood\nde\tEin guter Film.\tgood\n", r"column 0 holds ids or codes"),
        (joined([("premise", "reply", "label"), *ROWS]), r"data\.format\.columns\.text_pair"),
        ("text,label,label\nFine.,good,bad\n", "could both be the label"),
        ("text,label\nDull.,-1\nFine.,1\n", r"line 2: '-1' may be the negative class.*data\.label_map"),
        ("Dogs\tNOUN\nbark\tVERB\n", "Set task: token_classification"),
        (JSON_LINES + '\n{"premise": ', "line 5: not valid JSON"),
        ('{"text": "\\ud83d", "label": 0}', "line 1: the text holds half of a surrogate pair"),
        ('{"text": "Fine.", "label": {"a": 1}}', "line 1: the label is not plain text"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_refusals_name_the_place_and_the_cure(read, content, message):
    with pytest.raises(InputError, match=rf"dev\.tsv.*{message}"):
        read(content)


@pytest.mark.parametrize("content", [CSV, JSON_LINES])
def test_misspelt_column_is_refused(read, content):
    with pytest.raises(InputError, match=r"has no columns 'hypotesis'. The columns are: premise, hypothesis, label"):
        read(content, columns={"text_pair": "hypotesis"})


def test_single_texts_and_pairs_do_not_mix(read):
    with pytest.raises(InputError, match="cannot be mixed"):
        read(TSV, "text,label\nFine.,good\n")


def test_line_limit(read):
    assert len(read(f"text,label\n{'x' * 500_000},good\n").items[0].texts[0]) == 500_000
    with pytest.raises(InputError, match="line 5: longer than the limit of 1,048,576 bytes"):
        read(gzip.compress((TSV + "x" * (2**20 + 1) + "\n").encode()))


def test_size_limit_holds_after_unpacking(read, monkeypatch):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 30_000)
    files = [TSV * 200, gzip.compress(TSV.encode() * 200), buffer.getvalue(), parquet(RECORDS * 200)]
    monkeypatch.setattr(contents, "MAX_BYTES", 20_000)
    for content in files:
        with pytest.raises(InputError, match="over the limit of 20,000 bytes"):
            read(content)


def test_row_limit(read, monkeypatch):
    monkeypatch.setattr(contents, "MAX_ROWS", 100)
    with pytest.raises(InputError, match="over the limit of 100 rows"):
        read(TSV + "\n" * 100)
