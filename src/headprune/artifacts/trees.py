"""Dependency trees, as stored between stages."""

from pydantic import BaseModel

from headprune.artifacts.records import Record


class Tree(BaseModel):
    words: list[str]
    governors: list[int]
    """For each word, the position from 0 of the word that it depends on; -1 for the root."""
    relations: list[str]


class Treebank(Record):
    trees: list[Tree]
