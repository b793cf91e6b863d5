"""Raw text for distillation: a bounded sample of it, without the texts that are held out."""

import io
import tempfile
from collections.abc import Iterable
from pathlib import Path

from charset_normalizer.utils import identify_sig_or_bom

from headprune.artifacts.examples import Example, Examples
from headprune.config.data import Source
from headprune.data.contents import MAX_LINE_BYTES
from headprune.data.repeats import repeated_rows, spelling, without_rows
from headprune.data.table import TEXTS, Layout, Table, is_blank, width
from headprune.data.tables import gathered, read_tables
from headprune.data.tagged import TAGGED, as_list, group_rows
from headprune.data.texts import LABELLED
from headprune.errors import InputError
from headprune.streams import Stream

# The teacher reads each text, which for more would take most of the time.
MOST_TEXTS = 16_000
ENOUGH_TEXTS = 4_000
_FEWEST_TEXTS = 2
_LARGE_BYTES = 8 << 20
_TABLES = {".tsv", ".csv", ".xlsx", ".json", ".jsonl", ".ndjson", ".parquet", ".conllu", ".conll"}


def read_unlabelled(source: Source, per_token: bool, seed: int) -> Examples:
    """Texts or pairs, a tagger's with spaces between their words. A large file with a text per line is sampled."""
    names = dict((TAGGED if per_token else LABELLED).names)
    names["text"] += f"; {TEXTS}"
    del names["label"]
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            _sampled(Path(file), Path(scratch, str(place)), source, seed) for place, file in enumerate(source.files)
        ]
        layout = Layout(names, holds_words=per_token, may_be_plain=True, skips_settings=True)
        tables = read_tables(source.model_copy(update={"files": files}), layout)
    return gathered([item for table in tables for item in _texts(table, per_token)], tables, source)


def usable_texts(texts: Examples, held_out: Iterable[Example], seed: int) -> Examples:
    """At most `MOST_TEXTS` different texts in random order, none of which repeats a `held_out` example."""
    distinct = list({spelling(item.texts): item for item in texts.items}.values())
    order = Stream.EXAMPLE_ORDER.random(seed).permutation(len(distinct))[:MOST_TEXTS]
    texts = Examples([distinct[row] for row in order], texts.notices)
    texts = without_rows(texts, repeated_rows(texts.items, held_out), "unlabelled texts repeat the dev or test data")
    count = len(texts.items)
    advice = (
        f"A compact model needs about {ENOUGH_TEXTS:,} to come near the original, and gains from up to {MOST_TEXTS:,}."
    )
    if count < _FEWEST_TEXTS:
        raise InputError(f"{texts.items[0].origin} is the only unlabelled text. {advice} Put one text on each line.")
    notices = [f"There are only {count:,} different unlabelled texts. {advice}"] if count < ENOUGH_TEXTS else []
    return Examples(texts.items, texts.notices + notices)


def _texts(table: Table, per_token: bool) -> list[Example]:
    rows = [row for _, row in table.filled()]
    has_sentences = per_token and ("sentence" in table.columns or () in table.rows)
    if "text" not in table.columns and any(width(row) > 1 for row in rows) and not has_sentences:
        raise InputError(
            f"{table.name}: has several columns, and none is called text. Set data.format.columns.text to a name or a "
            "position from 0. If each line is one text, rename the file to .txt."
        )
    table.columns.setdefault("text", 0)
    numbers = [number for number, _ in table.filled() if not is_blank(table.cell(number, "text"))]
    if not per_token:
        keys = [key for key in ("text", "text_pair") if key in table.columns]
        return [Example(tuple(table.text(each, key) for key in keys), (), table.origin(each)) for each in numbers]
    if table.header == ["text"]:
        words = {number: table.text(number, "text").split() for number in numbers}
    else:
        words = {number: list(map(str, as_list(table, number, "text"))) for number in numbers}
    # A script without spaces has one long word on each line, but no blank lines between groups of short ones.
    is_by_word = has_sentences and all(len(each) == 1 for each in list(words.values())[:100])
    sentences = group_rows(table) if is_by_word else ([number] for number in numbers)
    texts = {each[0]: " ".join(word for number in each for word in words.get(number, [])) for each in sentences}
    return [Example((table.clean(at, "text", text),), (), table.origin(at)) for at, text in texts.items() if text]


def _sampled(file: Path, folder: Path, source: Source, seed: int) -> str:
    """The file itself, or else a copy in `folder` with a random sample of its lines, read within a fixed memory."""
    from xopen import xopen

    if _TABLES.intersection(file.suffixes) or file.stat().st_size < _LARGE_BYTES:
        return str(file)
    random = Stream.TEXT_SAMPLE.random(seed)
    kept: list[str] = []
    try:
        with xopen(file, "rb", threads=0) as start, xopen(file, "rb", threads=0) as whole:
            encoding = identify_sig_or_bom(start.read(4))[0] or source.format.encoding or "utf-8"
            stream = io.TextIOWrapper(whole, encoding)
            lines = filter(str.strip, iter(lambda: stream.readline(MAX_LINE_BYTES // 4), ""))
            for seen, line in enumerate(lines):
                if seen < 2 * MOST_TEXTS:
                    kept.append(line)
                elif (place := int(random.random() * (seen + 1))) < len(kept):
                    kept[place] = line
    except (OSError, EOFError, UnicodeError, LookupError) as error:
        cure = "Copy it again, save it as UTF-8, or set data.format.encoding."
        raise InputError(f"{file}: cannot be read as text ({error}). {cure}") from error
    folder.mkdir()
    sample = folder / f"a sample of {file.stem}.txt"
    sample.write_text("".join(line.rstrip("\n") + "\n" for line in kept), encoding="utf-8")
    return str(sample)
