"""Detect the encoder heads' roles, on trees if the language has some and on its dev subset if not."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.tables import write_table
from headprune.artifacts.trees import Treebank
from headprune.config.options import Compute, Encoding
from headprune.experiments.head_roles.sentences import model_roles, unparsed
from headprune.games.loading import GameMaker
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path, dev: Path, encoding: Encoding, most: int, compute: Compute, table: Path, trees: Path | None = None
) -> None:
    loaded = GameMaker(checkpoint, encoding.task, "fp32", compute)
    sentences = Treebank.load(trees).trees if trees else unparsed(Examples.load(dev).items, encoding)[:most]
    write_table(table, model_roles(loaded.model, loaded.tokenizer, sentences, encoding))


if __name__ == "__main__":
    run_job(main)
