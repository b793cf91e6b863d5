"""Translation with an encoder-decoder, from two columns or from two sources that correspond row by row."""

import re
from typing import Any

from headprune.artifacts.examples import Example, Examples
from headprune.config.blocks import Encoding
from headprune.config.data import Source
from headprune.data.columns import find_columns
from headprune.data.hub import source_name
from headprune.data.table import LANGUAGES, TEXTS, Layout, is_blank, name_key, width
from headprune.data.tables import gathered, read_tables
from headprune.data.texts import LABELLED, text_keys
from headprune.errors import InputError
from headprune.tasks.prompts import filled
from headprune.tasks.task import Encoded, Task


def read_translations(source: Source) -> Examples:
    if source.originals:
        return _read_aligned(source.originals, source)
    names = {
        "text": f"{name_key(source.source_language)}; source; src",
        "label": f"{name_key(source.language)}; target; tgt; trg; reference; translation",
        "language": LANGUAGES,
    }
    tables, items = read_tables(source, Layout(names)), []
    for table in tables:
        rows = [row[: width(row)] for _, row in table.filled()]
        is_labelled = sum(LABELLED.is_usual_label(row[-1]) for row in rows) > len(rows) / 2
        if table.header is None and not table.columns and max(map(len, rows)) <= 2 and not is_labelled:
            table.columns = {"text": 0, "label": 1}
        if not {"text", "label"} <= table.columns.keys():
            raise InputError(
                f"{table.name}: found no columns for '{source.source_language}' and '{source.language}'. Name them in "
                "data.format.columns.text and .label or, if each language has its own file, set data.aligned: true."
            )
        for number, _ in table.filled():
            items.append(Example((table.text(number, "text"),), (table.text(number, "label"),), table.origin(number)))
    return gathered(list(dict.fromkeys(items)), tables, source)


def _read_aligned(originals: Source, source: Source) -> Examples:
    left, right = _segments(originals), _segments(source)
    name, cure = source_name(source), "With data.aligned, the two must correspond row by row."
    if len(left) != len(right):
        raise InputError(f"{source_name(originals)} has {len(left)} texts, but {name} has {len(right)}. {cure}")
    pairs = [(one, other, origin) for (one, _), (other, origin) in zip(left, right, strict=True)]
    if pairs and all(one == other for one, other, _ in pairs):
        raise InputError(f"{name} gives both languages the same texts. Put {{lang}} in the path or subset.")
    items = [Example((one,), (other,), origin) for one, other, origin in pairs if one and other]
    examples = gathered(list(dict.fromkeys(items)), [], source)
    if halves := sum(bool(one) != bool(other) for one, other, _ in pairs):
        examples.notices.append(f"Skipped {halves} rows that are blank in one language. {cure}")
    return examples


def _segments(source: Source) -> list[tuple[str, str]]:
    """Each text with its origin. Blank lines inside a plain file count, so that they cannot shift the alignment."""
    segments = []
    names = {"text": TEXTS, "language": LANGUAGES, "heading": name_key(source.language)}
    for table in read_tables(source, Layout(names, may_be_plain=True)):
        keys, numbers = ["text"], [number for number, _ in table.filled()]
        if all(width(row) == 1 for _, row in table.filled()):
            table.columns = {"text": 0}
            numbers = [number for number, row in enumerate(table.rows[: numbers[-1]], 1) if row is not None]
        elif "text" not in table.columns or source.format.columns.text_pair:
            # A labelled data set such as XNLI, whose texts are taken in turn.
            find_columns(table, Layout(LABELLED.names), source.format.columns)
            keys = text_keys(table, source.format)
        for number in numbers:
            texts = ("" if is_blank(table.cell(number, key)) else table.text(number, key) for key in keys)
            segments += [(text, table.origin(number)) for text in texts]
    return segments


def encode(examples: list[Example], tokenizer: Any, max_length: int, encoding: Encoding) -> list[Encoded]:
    """The prompt is the encoder's input, and the reference's tokens are the decoder's targets."""
    prompts = [filled(encoding.prompt or "{text}", text=example.texts[0]) for example in examples]
    references = [example.labels[0] for example in examples]
    batch = tokenizer(prompts, text_target=references, truncation=True, max_length=max_length)
    forced, after_end = target_frame(tokenizer)
    return [
        Encoded(
            tokens,
            [0] * len(tokens),
            list(range(forced, len(targets) - after_end)),
            [reference],
            int(max(len(tokens), len(targets)) == max_length),
            targets=targets,
        )
        for tokens, targets, reference in zip(batch["input_ids"], batch["labels"], references, strict=True)
    ]


def target_frame(tokenizer: Any) -> tuple[int, int]:
    """How many target tokens come before the text, and after its end. These, such as a language's code, are given."""
    framed = tokenizer(text_target="a")["input_ids"]
    first_word = tokenizer(text_target="a", add_special_tokens=False)["input_ids"][0]
    after_end = framed[::-1].index(tokenizer.eos_token_id) if tokenizer.eos_token_id in framed else 0
    return framed.index(first_word), after_end


def prepare(encoding: Encoding, config: Any, tokenizer: Any) -> Encoding:
    """Tells the tokenizer both languages, and takes the model's own prompt where the study gives none."""
    _set_languages(tokenizer, encoding)
    return encoding.model_copy(update={"prompt": encoding.prompt or _own_prompt(config, encoding)})


def _own_prompt(config: Any, encoding: Encoding) -> str | None:
    """T5 names the prefixes that it was trained with in its config."""
    tasks = getattr(config, "task_specific_params", None) or {}
    prefix = tasks.get(f"translation_{encoding.source_language}_to_{encoding.language}", {}).get("prefix")
    if not prefix and (known := [name for name in tasks if name.startswith("translation_")]):
        raise InputError(
            f"The model has a prefix for {', '.join(known)}, but none from '{encoding.source_language}' to "
            f"'{encoding.language}'. Set generation.prompts.{encoding.language}."
        )
    return prefix and prefix + "{text}"


def _set_languages(tokenizer: Any, encoding: Encoding) -> None:
    """Multilingual translators mark both languages: M2M100 as in de, mBART as in de_DE and NLLB as in deu_Latn."""
    codes = list(getattr(tokenizer, "lang_code_to_id", []))
    if not codes and hasattr(tokenizer, "src_lang"):
        codes = [token for token in tokenizer.all_special_tokens if re.fullmatch(r"[a-z]{2,3}_[A-Za-z]+", token)]
    for side, language in (("src_lang", encoding.source_language), ("tgt_lang", encoding.language)) if codes else ():
        fitting = [code for code in codes if language in (code, code.partition("_")[0])]
        if len(fitting) != 1:
            raise InputError(f"The model has no single code for '{language}'. Use one of: {', '.join(codes)}.")
        setattr(tokenizer, side, fitting[0])


TRANSLATION = Task(
    name="translation",
    kind="encoder-decoder",
    auto_class="AutoModelForSeq2SeqLM",
    metrics=("bleu", "chrf"),
    keys=("compute.device_map", "data.aligned", "roles", "l0"),
    read=read_translations,
    encode=encode,
    fits=lambda texts, labels: (texts, labels) == (1, 1),
    shape="one text with its translation",
    prompt_fields=("{text}",),
    answer_tokens=lambda item: 2 * len(item.tokens) + 10,
    prepare=prepare,
    translates=True,
)
