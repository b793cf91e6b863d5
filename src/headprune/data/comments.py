"""Comment rows in files of tagged words, where `#` is also a word."""

import re
from collections import Counter
from itertools import islice

# CoNLL's own markers, which may stand anywhere.
_MARKER = re.compile(r"-DOCSTART-([\s,;|].*)?|# ?(newdoc|newpar)\b[^\t]*|# ?\w[\w. -]*=[^\t]*")
# As in `# id: 7` or `# id 7<TAB>domain=en`. No tag ends in a colon after a letter, and the word # has no space in it.
_KEYED = re.compile(r"# \w[\w.-]*:(\s.*)?|# \w[^\t]*\t\w+=\S*")
_SAMPLE_LINES = 2000


def without_comments(lines: list[str]) -> list[str]:
    """Blanks each line that starts with `#` above a sentence, unless it has the shape of the file's words."""
    words = list(islice((line for line in lines if line.strip() and not line.startswith("#")), _SAMPLE_LINES))
    has_tabs = sum("\t" in line for line in words) > len(words) / 2
    widths = Counter(len(line.split()) for line in words)
    tags = {line.split()[-1] for line in words}
    is_spaced = not has_tabs and len(widths) == 1 and 1 not in widths

    def is_comment(line: str) -> bool:
        if _KEYED.fullmatch(line):
            return True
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
