"""Dependency trees from CoNLL-U files, or from the Hub's Universal Dependencies."""

from pathlib import Path
from typing import Any

import numpy as np

from headprune.artifacts.trees import Tree, Treebank
from headprune.config.data import Columns, Source
from headprune.data import contents
from headprune.data.conllu import read_conllu
from headprune.data.hub import load_split
from headprune.data.table import Table
from headprune.errors import InputError

_HUB_COLUMNS = ("tokens", "head", "deprel")
_NO_GOVERNOR = ("_", "None", "")


def read_trees(source: Source, most: int, seed: int) -> Treebank:
    parts: list[Table | Path] = [Path(file) for file in source.files] or load_split(source)
    trees = [tree for part in parts for tree in (_from_file(part) if isinstance(part, Path) else _from_hub(part))]
    if not trees:
        raise InputError(f"{parts[0].name}: has no sentences. Name another treebank in roles.trees.")
    return Treebank(trees=[trees[row] for row in np.random.default_rng([seed, 0]).permutation(len(trees))[:most]])


def _from_file(path: Path) -> list[Tree]:
    lines = contents.decode_lines(path.name, contents.read_bytes(path), None)
    governors, relations = (read_conllu(path.name, lines, Columns(label=field)) for field in ("head", "deprel"))
    return [
        _tree(governors.origin(row), row.cells[0], row.cells[1], other.cells[1])
        for row, other in zip(governors.rows, relations.rows, strict=True)
    ]


def _from_hub(table: Table) -> list[Tree]:
    header = table.header or []
    if not set(_HUB_COLUMNS) <= set(header):
        raise InputError(f"{table.name}: lacks one of the columns {', '.join(_HUB_COLUMNS)}. Check roles.hub.")
    trees = []
    for row in table.rows:
        tokens = zip(*(row.cell(header.index(name)) for name in _HUB_COLUMNS), strict=True)
        # Ranges and empty nodes have no governor, and governors do not count them.
        words = [token for token in tokens if str(token[1]) not in _NO_GOVERNOR]
        trees.append(_tree(table.origin(row), *([word[field] for word in words] for field in range(3))))
    return trees


def _tree(origin: str, words: list[str], governors: list[Any], relations: list[str]) -> Tree:
    if not words or not all(str(each).isdecimal() and int(each) <= len(words) for each in governors):
        raise InputError(f"{origin}: the sentence has no whole dependency tree. Use a treebank with HEAD and DEPREL.")
    if len(words) > 1 and set(words) == {"_"}:
        raise InputError(f"{origin}: every word is '_', as in treebanks that ship without their text. Use another.")
    # Subtypes count with their relation, and UD 1 called obj dobj.
    plain = [relation.partition(":")[0].replace("dobj", "obj") for relation in relations]
    return Tree(words=words, governors=[int(each) - 1 for each in governors], relations=plain)
