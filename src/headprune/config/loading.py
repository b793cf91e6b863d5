"""Reads config files without YAML's guesses, and explains what is wrong with them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from headprune.config.study import Study
from headprune.errors import InputError, suggestion

_NULLS = {"", "~", "null", "Null", "NULL"}
_MOST_NODES = 100_000
Block = TypeVar("Block", bound=BaseModel)
Lines = dict[tuple[str, ...], str]


def load_study(
    files: Sequence[Path], overrides: Mapping[str, Any] | None = None, base: Mapping[str, Any] | None = None
) -> Study:
    """The files in turn, and then `overrides`, replace the values of `base` and of each other key by key."""
    settings = dict(base or {})
    lines: Lines = {}
    for file in files:
        settings = _merged(settings, _read(file, lines))
    if overrides:
        lines[()] = f"{lines[()]} and --config" if files else "--config"
        settings = _merged(settings, _with_nulls(overrides))
    return validated(Study, settings, lines)


def validated(section: type[Block], settings: dict[str, Any], lines: Lines | None = None) -> Block:
    """The block, or an error that explains each fault. `lines` says where each key was written."""
    try:
        return section.model_validate(settings)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(problem, section, lines or {}) for problem in error.errors())
        raise InputError("\n".join(problems)) from None


def _read(file: Path, lines: Lines) -> dict[str, Any]:
    """Scalars stay strings until the schema types them, so `no` is Norwegian, `1e-5` a number and `2.10` a name."""
    try:
        with file.open("rb") as handle:
            root = yaml.compose(handle, yaml.BaseLoader)
    except OSError as error:
        raise InputError(
            f"{file}: {error.strerror}. Check the path, or write a config with `headprune init`."
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{error}\nCorrect the YAML there. A value with braces or a colon may need quotes.") from None
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{file} holds no `key: value` lines. `headprune init` writes a config to start from.")
    lines[()] = str(file)
    budget = iter(range(_MOST_NODES))

    def plain(node: yaml.Node, path: tuple[str, ...]) -> Any:
        if next(budget, None) is None or len(path) > 20:
            raise InputError(f"{file} expands to far more than a config can hold. Remove its nested aliases.")
        if isinstance(node, yaml.ScalarNode):
            return None if node.value in _NULLS and not node.style else node.value
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, (*path, str(index))) for index, item in enumerate(node.value)]
        mapping = {}
        for key, value in node.value:
            name = str(key.value)
            lines[(*path, name)] = place = f"{file}, line {key.start_mark.line + 1}"
            if name in mapping:
                raise InputError(f"{place}: the key '{name}' is given twice. Remove one.")
            mapping[name] = plain(value, (*path, name))
        return mapping

    return plain(root, ())


def _with_nulls(value: Any) -> Any:
    """Snakemake hands nested `--config` values over as strings."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(item) for key, item in value.items()}
    return None if isinstance(value, str) and value in _NULLS else value


def _merged(base: dict[str, Any], update: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in update.items():
        both_blocks = isinstance(value, Mapping) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_blocks else value
    return merged


def _explain(problem: Any, section: type[BaseModel], lines: Lines) -> str:
    path = tuple(map(str, problem["loc"]))
    place = next((lines[path[:end]] for end in range(len(path), -1, -1) if path[:end] in lines), "options")
    key = ".".join(path)
    if problem["type"] == "extra_forbidden":
        return f"{place}: unknown key '{key}'. {suggestion(path[-1], _keys_near(section, path))}"
    if problem["type"] == "missing":
        return f"{place}: the key '{key}' is missing. Add it."
    if problem["type"] == "value_error":
        return f"{place}: {key + ': ' if key else ''}{problem['ctx']['error']}."
    if problem["type"] == "string_pattern_mismatch" and path[0] != "compute":
        return f"{place}: {key} is {problem['input']!r}. It names files, so use letters, digits and _ . + - only."
    return f"{place}: {key} is {problem['input']!r}. {problem['msg']}."


def section_of(annotation: Any) -> type[BaseModel] | None:
    """The block of keys that a field holds, if it holds one."""
    options = (annotation, *get_args(annotation))
    return next((each for each in options if isinstance(each, type) and issubclass(each, BaseModel)), None)


def _keys_near(section: type[BaseModel], path: tuple[str, ...]) -> list[str]:
    """The keys of the block that `path` is in, and those one level down, in case the indentation slipped."""
    for name in path[:-1]:
        section = section_of(section.model_fields[name].annotation) or section
    for name, field in section.model_fields.items():
        if (inner := section_of(field.annotation)) and path[-1] in inner.model_fields:
            return [f"{name}.{path[-1]}"]
    return list(section.model_fields)
