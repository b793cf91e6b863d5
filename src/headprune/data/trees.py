"""Dependency trees from CoNLL-U files, or from the Hub's Universal Dependencies."""

from headprune.artifacts.records import Tree, Treebank
from headprune.config.data import Source
from headprune.data.conllu import FIELDS
from headprune.data.table import Layout, Table
from headprune.data.tables import read_tables
from headprune.errors import InputError
from headprune.streams import Stream

_NAMES = {"words": "tokens; form", "governors": "head", "relations": "deprel"}


def read_trees(source: Source, most: int, seed: int) -> Treebank:

    tables = read_tables(source, Layout(_NAMES, holds_words=True))
    trees = [_tree(table, number) for table in tables for number, _ in table.filled()]
    return Treebank(trees=[trees[row] for row in Stream.EXAMPLE_ORDER.random(seed).permutation(len(trees))[:most]])


def _tree(table: Table, number: int) -> Tree:
    origin, cells = table.origin(number), [table.cell(number, key) for key in _NAMES if key in table.columns]
    if len(cells) < 3 or not all(isinstance(cell, list) and len(cell) == len(cells[0]) for cell in cells):
        raise InputError(f"{origin}: is not CoNLL-U, nor lists of tokens, head and deprel. Check roles.trees and .hub.")
    # The Hub's copies list ranges and empty nodes. They have no governor, and governors do not count them.
    tokens = [t for t in zip(*cells, strict=True) if table.header == FIELDS or str(t[1]) not in ("_", "None", "")]
    words, governors, relations = ([token[field] for token in tokens] for field in range(3))
    if not words or not all(str(each).isdecimal() and int(each) <= len(words) for each in governors):
        raise InputError(f"{origin}: the sentence has no whole dependency tree. Use a treebank with HEAD and DEPREL.")
    if len(words) > 1 and set(words) == {"_"}:
        raise InputError(f"{origin}: every word is '_', as in treebanks that ship without their text. Use another.")
    # Subtypes count with their relation, and UD 1 called obj dobj.
    plain = [relation.partition(":")[0].replace("dobj", "obj") for relation in relations]
    return Tree(words=words, governors=[int(each) - 1 for each in governors], relations=plain)
