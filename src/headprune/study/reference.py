"""Writes docs/configuration.md from the schema: `python -m headprune.study.reference`."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from headprune.study.loading import section_of
from headprune.study.schema import Study

_INTRODUCTION = """# Configuration

<!-- Generated from the schema by `make docs`. -->

A study is one YAML file. It needs `name`, `task`, `model`, `languages` and `data`, and inherits nothing from the
demo. Relative paths are tried against the working folder, then against the config file's folder. Values are typed
by the schema, so `no` is a language and `1e-5` a number. Override a key for one run with
`--config data='{folder: my-data}'`.
"""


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


if __name__ == "__main__":
    print(reference(), end="")
