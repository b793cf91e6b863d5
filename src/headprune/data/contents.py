"""A file's bytes and lines: decompressed, decoded and within the size limits."""

import bz2
import codecs
import gzip
import lzma
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from headprune.errors import InputError

MAX_BYTES = 2 * 2**30
MAX_LINE_BYTES = 2**20
MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000

PARQUET, ZIP, OLD_EXCEL = b"PAR1\x15", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
# UTF-32 comes first because its little-endian mark starts with UTF-16's.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}


def check_size(name: str, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    for found, limit, unit in ((size, MAX_BYTES, "bytes"), (rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if found > limit:
            raise InputError(f"{name}: over the limit of {limit:,} {unit} once unpacked. Use a smaller part of it.")


def read_bytes(path: Path, long_lines: bool = False) -> bytes:
    """`long_lines` is for JSON documents, which are often written on one line."""
    try:
        check_size(path.name, size=path.stat().st_size)
        with path.open("rb") as file:
            start = file.read(8)
        opener = next((opener for magic, opener in COMPRESSIONS.items() if re.match(magic, start)), open)
        with opener(path, "rb") as file:
            _measure(path.name, file, long_lines)
            file.seek(0)
            return file.read()
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{path}: cannot be read ({error}). Check the path, or copy the file again.") from error


def _measure(name: str, file: IO[bytes], long_lines: bool) -> None:
    """Applies the limits a chunk at a time, so that an oversized file is never held in memory."""
    size = feeds = returns = unfinished = 0
    is_text = not long_lines
    # A line that lies within one chunk cannot be too long, so only those that cross chunks are measured.
    while chunk := file.read(MAX_LINE_BYTES):
        is_text = is_text and (size > 0 or not chunk.startswith((PARQUET, ZIP, OLD_EXCEL)))
        size += len(chunk)
        if is_text:
            ends = [end for end in (chunk.find(b"\n"), chunk.find(b"\r")) if end >= 0]
            if unfinished + min(ends, default=len(chunk)) > MAX_LINE_BYTES:
                raise InputError(
                    f"{name}, line {max(feeds, returns) + 1}: longer than the limit of {MAX_LINE_BYTES:,} bytes. "
                    "Save the file with one example a line."
                )
            last_end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
            unfinished = len(chunk) - last_end - 1 if ends else unfinished + len(chunk)
            feeds, returns = feeds + chunk.count(b"\n"), returns + chunk.count(b"\r")
        check_size(name, size=size, rows=max(feeds, returns))


def decode_lines(name: str, data: bytes, encoding: str | None) -> list[str]:
    codec = _codec(data, encoding)
    cure = "Save it as UTF-8, or set data.format.encoding (such as cp1252, cp1251, gb18030 or utf-16-le)."
    try:
        text = data.decode(codec)
    except UnicodeDecodeError as error:
        line = len(_split_lines(error.object[: error.start].decode(codec, errors="replace")))
        raise InputError(f"{name}, line {line}: not {codec} text. {cure}") from error
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{name}: data.format.encoding is '{codec}', which is not a text encoding. {cure}") from error
    if "\0" in text:
        line = len(_split_lines(text[: text.index("\0")]))
        raise InputError(f"{name}, line {line}: holds a NUL character, so it is not {codec} text. {cure}")
    return _split_lines(text)


def _codec(data: bytes, configured: str | None) -> str:
    for mark, codec in BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return codec
    # One setting serves all files of a study. Other encodings pass for UTF-8 only with NULs or escapes in them.
    if configured and (b"\0" in data or b"\x1b" in data or not _is_utf8(data)):
        return configured
    return "utf-8"


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return False
    return True


def _split_lines(text: str) -> list[str]:
    # str.splitlines also breaks at control characters that XNLI's sentences hold.
    # Python's csv module writes CR CR LF on Windows when a file is opened without newline="".
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
