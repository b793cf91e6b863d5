"""Tallies and scores for generated text. Each tally takes one text, the accepted texts, and the wanted language."""

import re
from functools import cache
from typing import Any

import numpy as np
import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from headprune.errors import InputError

# sacreBLEU's tokenizers for Japanese and Korean need MeCab, and it has none for the others without spaces.
_TOKENIZERS = {"zh": "zh"} | dict.fromkeys(("ja", "ko", "th", "km", "lo", "my"), "char")
_CHRF = CHRF()
# Korean has spaces, but writes its particles on to the noun.
_UNSPACED = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan")
# A letter or a vowel sign of a script that puts spaces between words.
_IN_WORD = r"[[\p{L}\p{M}]--[" + "".join(rf"\p{{scx={script}}}" for script in _UNSPACED) + "]]"


def answer_pattern(answer: str) -> regex.Pattern[str]:
    """The answer in any case, but not as a part of a longer number, or of a longer word where spaces mark words."""
    before = r"(?<!\d)(?<!\d[.,])" if answer[0].isdigit() else f"(?<!{_IN_WORD})" if _is_in_word(answer[0]) else ""
    after = r"(?![.,]?\d)" if answer[-1].isdigit() else f"(?!{_IN_WORD})" if _is_in_word(answer[-1]) else ""
    return regex.compile(before + regex.escape(answer) + after, regex.IGNORECASE | regex.VERSION1)


def _is_in_word(character: str) -> bool:
    return bool(regex.fullmatch(_IN_WORD, character, regex.VERSION1))


def answer_tally(said: np.ndarray, answers: np.ndarray, _: list[str]) -> np.ndarray:
    return np.array([any(answer_pattern(answer).search(said[0]) for answer in answers), 1])


def language_tally(said: np.ndarray, _: np.ndarray, wanted: list[str]) -> np.ndarray:
    """A text without letters is in no language."""
    check_identifiable(wanted[0])
    has_letters = any(character.isalpha() for character in said[0])
    return np.array([has_letters and _identifier().classify(str(said[0]))[0] == _base(wanted[0]), 1])


def check_identifiable(language: str) -> None:
    """Refuses a language that the off-target experiment could never detect."""
    if _base(language) not in _identifier().labels:
        raise InputError(f"py3langid cannot identify the language '{language}'. Leave it out of lahis.off_target.")


def bleu_tally(said: np.ndarray, references: np.ndarray, wanted: list[str]) -> np.ndarray:
    """Matching and total n-grams for n = 1 to 4, then both lengths."""
    found = _bleu_for(wanted[0]).corpus_score([str(said[0])], [[str(references[0])]])
    return np.array([*found.counts, *found.totals, found.sys_len, found.ref_len])


def bleu(counts: np.ndarray) -> np.ndarray:
    def one(row: np.ndarray) -> float:
        sums = row.astype(int).tolist()
        return BLEU.compute_bleu(sums[:4], sums[4:8], sums[8], sums[9], smooth_method="exp").score / 100

    return np.apply_along_axis(one, -1, counts)


def chrf_tally(said: np.ndarray, references: np.ndarray, _: list[str]) -> np.ndarray:
    # sacreBLEU has no public way to chrF's counts. A test holds the result to its corpus score.
    return np.array(_CHRF._extract_corpus_statistics([str(said[0])], [[str(references[0])]])[0])


def chrf(counts: np.ndarray) -> np.ndarray:
    return np.apply_along_axis(lambda row: _CHRF._compute_f_score(row.tolist()) / 100, -1, counts)


def sacrebleu_p(baseline: list[np.ndarray], system: list[np.ndarray], gold: list[np.ndarray], language: str) -> float:
    """By sacreBLEU's own paired bootstrap, with its defaults, as translation papers report it."""
    before, after, references = ([str(text[0]) for text in texts] for texts in (baseline, system, gold))
    if before == after:
        return 1.0
    metrics = {"BLEU": _bleu_for(language)}
    test = PairedTest([("baseline", before), ("system", after)], metrics, [references], test_type="bs")
    result: Any = test()[1]["BLEU"][1]
    return float(result.p_value)


def _base(language: str) -> str:
    return re.split(r"[-_]", language)[0].lower()


@cache
def _bleu_for(language: str) -> BLEU:
    return BLEU(tokenize=_TOKENIZERS.get(_base(language), "13a"))


@cache
def _identifier() -> LanguageIdentifier:
    return LanguageIdentifier.from_model_file(MODEL_FILE)
