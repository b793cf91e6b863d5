"""Bootstrap the gains in some languages' outcomes."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.outcomes import Outcomes
from headprune.artifacts.tables import write_table
from headprune.config.blocks import Bootstrap
from headprune.evaluation.significance import summarise


def main(
    metric: str, bootstrap: Bootstrap, seed: int, own_masks: bool, summary: Path, outcomes: Sequence[Path] = ()
) -> None:
    table = summarise(map(Outcomes.load, outcomes), metric, bootstrap, seed)
    write_table(summary, table.drop(columns="mask_language") if own_masks else table)
