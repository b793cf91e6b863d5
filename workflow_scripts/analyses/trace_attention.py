"""Record every head's attention on one language's dev subset."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.config.blocks import Compute, Encoding
from headprune.engines.loading import GameMaker
from headprune.experiments.shapley.attention import attention_view


def main(
    checkpoint: Path, dev: Path, encoding: Encoding, language: str, example: int, compute: Compute, view: Path
) -> None:
    game_for = GameMaker(checkpoint, encoding.task, "fp32", compute)
    attention_view(game_for(Examples.load(dev), encoding), game_for.tokenizer, language, example).save(view)
