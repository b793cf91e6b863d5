"""Comment rows in files of tagged words, where `#` is also a word."""

import re
from collections import Counter
from itertools import islice

from headprune.config.data import Format
from headprune.data.layout import Layout

# CoNLL's own markers, which may stand anywhere.
_MARKER = re.compile(
    r"(\d+[\s,;|])?-DOCSTART-([\s,;|].*)?|# ?DOCSTART[\s,;|]*|# ?(newdoc|newpar)\b[^\t]*|# ?\w[\w. -]*=[^\t]*"
)
# As in `# id: 7` or `# id 7<TAB>domain=en`. No tag ends in a colon after a letter, and the word # has no space in it.
_KEYED = re.compile(r"# \w[\w.-]*:(\s.*)?|# \w[^\t]*\t\w+=\S*")
# A word's number, then at least a word and a tag.
_NUMBERED = re.compile(r"\d+([-.]\d+)?([\t ,;|]).+\2.+")
_SAMPLE_LINES = 2000


def without_comments(lines: list[str], layout: Layout, settings: Format) -> list[str]:
    """Blanks each line that starts with `#` above a sentence, unless it has the shape of the file's words."""
    words = list(islice((line for line in lines if line.strip() and not line.startswith("#")), _SAMPLE_LINES))
    has_tabs = sum("\t" in line for line in words) > len(words) / 2
    widths = Counter(len(line.split()) for line in words)
    tags = {line.split()[-1] for line in words}
    is_spaced = not has_tabs and len(widths) == 1 and 1 not in widths
    is_numbered = sum(bool(_NUMBERED.match(line)) for line in words) > len(words) * 0.8
    first = next(filter(str.strip, lines), "")

    def is_comment(line: str) -> bool:
        if _KEYED.fullmatch(line):
            return True
        if is_numbered:
            # No word stands in the first column, but `#` may be that column's name.
            if settings.header and line == first and re.match(r"#\w*[\t,;|]", line):
                return False
            return not layout.is_header(re.split(r"[\t,;|]" if has_tabs else r"[ ,;|]", line), settings.columns)
        if has_tabs and re.match(r"##+ +\S", line):  # KLUE's comments hold tabs
            return line.split()[-1] not in tags or len(line.split()) > 2
        if has_tabs:
            # `# SYM` is a word that has lost its tab, and is refused as such.
            return "\t" not in line and " " in line.strip() and line[1:].strip() not in tags
        return is_spaced and len(line.split()) > 1 and len(line.split()) not in widths

    kept: list[str] = []
    for line in lines:
        is_above_sentence = not kept or not kept[-1].strip()
        is_skipped = _MARKER.fullmatch(line) or (line.startswith("#") and is_above_sentence and is_comment(line))
        kept.append("" if is_skipped else line)
    return kept
