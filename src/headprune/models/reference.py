"""Writes the table of model families into the page that is given, between its two marks."""

import re
import sys
from pathlib import Path

from headprune.models.families import FAMILIES, Family
from headprune.tasks import TASKS

_BETWEEN_MARKS = re.compile(r"(?<=<!-- families -->\n).*(?=<!-- end of families -->)", re.DOTALL)


def with_table(page: str) -> str:
    types: dict[str, list[str]] = {}
    for name, family in FAMILIES.items():
        types.setdefault(_abilities(family), []).append(f"`{name}`")
    rows = [f"| {', '.join(names)} | {abilities} |\n" for abilities, names in types.items()]
    header = "| `model_type` | tasks | packed engine | compact, ONNX | LRP |\n| --- | --- | --- | --- | --- |\n"
    return _BETWEEN_MARKS.sub(header + "".join(rows), page)


def _abilities(family: Family) -> str:
    tasks = ", ".join(task.name.replace("_", " ") for task in TASKS.values() if task.suits(family.kind))
    able = (family.block, family.block and not family.block.relative_positions, family.has_relevance_rules)
    return " | ".join([tasks, *("yes" if each else "no" for each in able)])


if __name__ == "__main__":
    path = Path(sys.argv[1])
    path.write_text(with_table(path.read_text(encoding="utf-8")), encoding="utf-8")
