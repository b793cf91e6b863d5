"""No message advises a config key that does not exist."""

import ast
import re

from studies import ROOT

from headprune.config.loading import section_of
from headprune.config.study import Study


def keys_of(section, prefix=""):
    for name, field in section.model_fields.items():
        yield prefix + name
        if inner := section_of(field.annotation):
            yield from keys_of(inner, f"{prefix}{name}.")


KEYS = set(keys_of(Study))
BLOCKS = {key.partition(".")[0] for key in KEYS if "." in key}
# A block's own error may name a key without the path to it.
ENDINGS = {key.split(".", cut)[-1] for key in KEYS for cut in range(3)}
# This one belongs to an adapter's own config.
ENDINGS.add("base_model_name_or_path")
VERBS = "set|raise|lower|change|increase|reduce"
ADVICE = re.compile(rf"\b(?:{VERBS}) ([a-z0-9]+(?:[._][a-z0-9]+)+|[a-z0-9_]+(?='s|: ))", re.IGNORECASE)
DOTTED = re.compile(rf"(?<![\w./-])(?:{'|'.join(BLOCKS)})(?:\.[a-z0-9_]+)+(?![\w/:])")
FILE = re.compile(r"\.(json|tsv|svg|html|md|py|txt)$")


def unknown_keys(text):
    advised = [key for key in ADVICE.findall(text) if key.islower() and (key not in ENDINGS or f"{key}'s" in text)]
    named = [key for key in DOTTED.findall(text) if key not in KEYS and not FILE.search(key)]
    return advised + named


def test_the_check_finds_advice_that_cannot_be_followed():
    assert unknown_keys("Lower compact's learning rates, raise compact.rate or set dev_sise.") == [
        "compact",
        "compact.rate",
        "dev_sise",
        "compact.rate",
    ]
    assert unknown_keys("Raise shapley.samples, or set data.dev_from_test: true.") == []


def test_every_key_in_a_message_exists():
    found = {}
    for file in [*ROOT.glob("src/**/*.py"), *ROOT.glob("workflow_scripts/**/*.py")]:
        tree = ast.parse(file.read_text(encoding="utf-8"))
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings
            if is_text and " " in node.value and (keys := unknown_keys(node.value)):
                found[f"{file.name}:{node.lineno}"] = keys
    assert not found
