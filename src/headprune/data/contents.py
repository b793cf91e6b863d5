"""A file's bytes and lines: decompressed, decoded and within the size limits."""

import io
from functools import lru_cache
from pathlib import Path

from charset_normalizer.utils import identify_sig_or_bom

from headprune.errors import InputError

MAX_BYTES = 2 * 2**30
MAX_LINE_BYTES = 2**20
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000


def check_size(name: str, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for found, limit, unit in ((size, MAX_BYTES, "bytes"), (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if found > limit:
            raise InputError(f"{name}: over the limit of {limit:,} {unit} once unpacked. Use a smaller part of it.")


def read_bytes(path: Path) -> bytes:
    from xopen import xopen

    data = io.BytesIO()
    try:
        check_size(path.name, size=path.stat().st_size)
        # Given no name, xopen goes by the contents: browsers unpack a download and leave it called .gz.
        with xopen(io.BytesIO(path.read_bytes()), "rb", threads=0) as file:
            while data.write(file.read(2**16)):
                check_size(path.name, size=data.tell())
    except InputError:
        raise
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(f"{path}: cannot be read ({error}). Check the path, or copy the file again.") from error
    return data.getvalue()


def decode_lines(name: str, data: bytes, encoding: str | None, long_lines: bool) -> list[str]:
    """A byte order mark wins over `encoding`. `long_lines` is for JSON documents, which are often one line."""
    # One setting serves all files of a study, so UTF-8 stays UTF-8. UTF-16 and ISO-2022 may only look like it.
    is_lookalike = b"\0" in data or (b"\x1b" in data and data.isascii())
    if not encoding or (not is_lookalike and data.decode(errors="ignore").encode() == data):
        encoding = "utf-8"
    cure = "Save it as UTF-8, or set data.format.encoding (such as cp1252, cp1251, gb18030 or utf-16-le)."
    try:
        text = data.decode(identify_sig_or_bom(data)[0] or encoding).removeprefix("\ufeff")
        # Python's csv module writes CR CR LF on Windows when a file is opened without newline="".
        stream = io.StringIO(text.replace("\r\r\n", "\n"), newline=None)
    except UnicodeDecodeError as error:
        number = (error.object.count(b"\n", 0, error.start) or error.object.count(b"\r", 0, error.start)) + 1
        raise InputError(f"{name}, line {number}: not {encoding} text. {cure}") from error
    except (LookupError, ValueError) as error:
        raise InputError(f"{name}: data.format.encoding is '{encoding}', not a text encoding. {cure}") from error
    check_size(name, rows=max(text.count("\n"), text.count("\r") - text.count("\r\r\n")))
    # Tagged words repeat, and through the cache equal lines share their memory.
    lines = list(map(lru_cache(2**14)(lambda line: line.removesuffix("\n")), stream))
    for number, line in enumerate(lines, 1):
        if "\0" in line:
            raise InputError(f"{name}, line {number}: holds a NUL character, so it is not {encoding} text. {cure}")
        if not long_lines and len(line.encode(encoding, "replace")) > MAX_LINE_BYTES:
            raise InputError(
                f"{name}, line {number}: longer than the limit of {MAX_LINE_BYTES:,} bytes. Put one example on a line."
            )
    return lines
