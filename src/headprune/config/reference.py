"""Writes the generated parts of the docs: `python -m headprune.config.reference DOCS_FOLDER`."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from headprune.config.loading import section_of
from headprune.config.study import Study
from headprune.models.families import FAMILIES, Family
from headprune.tasks import TASKS

_INTRODUCTION = """# Configuration

<!-- Generated from the schema by `make docs`. -->

A study is one YAML file. It needs `name`, `task`, `model`, `languages` and `data`, and inherits nothing from the
demo. Relative paths are tried against the working folder, then against the config file's folder. Values are typed
by the schema, so `no` is a language and `1e-5` a number. Override a key for one run with
`--config data='{folder: my-data}'`.
"""
_BETWEEN_MARKS = re.compile(r"(?<=<!-- families -->\n).*(?=<!-- end of families -->)", re.DOTALL)


def reference() -> str:
    return _INTRODUCTION + "".join(_tables(Study, "", set()))


def _tables(section: type[BaseModel], key: str, seen: set[type]) -> Iterator[str]:
    seen.add(section)
    yield f"\n## {key}\n\n{section.__doc__}\n\n" if key else "\n## Top level\n\n"
    yield "| key | default | meaning |\n| --- | --- | --- |\n"
    for name, field in section.model_fields.items():
        if not field.description:
            continue
        default = to_jsonable_python(field.default) if not field.is_required() else None
        if isinstance(field.default, BaseModel):
            default = field.default.model_dump(exclude_defaults=True)
        shown = "required" if field.is_required() else "`" + json.dumps(default).replace('"', "") + "`"
        choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
        yield f"| `{name}` | {shown} | {field.description}{f' Choices: {choices}.' if choices else ''} |\n"
    # The methods' blocks are inherited, which would put them before the data.
    for name in dict.fromkeys([*section.__annotations__, *section.model_fields]):
        if (inner := section_of(section.model_fields[name].annotation)) and inner not in seen:
            yield from _tables(inner, f"{key}.{name}".lstrip("."), seen)


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return _choices(get_args(annotation)[0]) if get_origin(annotation) is list else []


def with_table(page: str) -> str:
    types: dict[str, list[str]] = {}
    for name, family in FAMILIES.items():
        types.setdefault(_abilities(family), []).append(f"`{name}`")
    rows = [f"| {', '.join(names)} | {abilities} |\n" for abilities, names in types.items()]
    header = "| `model_type` | tasks | packed engine | compact, ONNX | LRP |\n| --- | --- | --- | --- | --- |\n"
    return _BETWEEN_MARKS.sub(header + "".join(rows), page)


def _abilities(family: Family) -> str:
    tasks = ", ".join(task.name.replace("_", " ") for task in TASKS.values() if task.suits(family.kind))
    able = (family.layer and not family.layer.is_pre_norm, family.layer, family.has_relevance_rules)
    return " | ".join([tasks, *("yes" if each else "no" for each in able)])


if __name__ == "__main__":
    docs = Path(sys.argv[1])
    (docs / "configuration.md").write_text(reference(), encoding="utf-8")
    (docs / "limits.md").write_text(with_table((docs / "limits.md").read_text(encoding="utf-8")), encoding="utf-8")
