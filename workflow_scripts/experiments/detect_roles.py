"""Detect the encoder heads' roles, on trees if the language has some and on its dev subset if not."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.records import Treebank
from headprune.artifacts.tables import write_table
from headprune.config.blocks import Compute, Encoding
from headprune.engines.loading import GameMaker
from headprune.experiments.head_roles.sentences import model_roles, unparsed


def main(
    checkpoint: Path, dev: Path, encoding: Encoding, most: int, compute: Compute, table: Path, trees: Path | None = None
) -> None:
    loaded = GameMaker(checkpoint, encoding.task, "fp32", compute)
    sentences = Treebank.load(trees).trees if trees else unparsed(Examples.load(dev).items, encoding)[:most]
    write_table(table, model_roles(loaded.model, loaded.tokenizer, sentences, encoding))
