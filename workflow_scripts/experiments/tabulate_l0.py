"""Write the L0 sweep's tables."""

from pathlib import Path

from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import Outcomes
from headprune.artifacts.tables import read_table, write_table
from headprune.config.blocks import Bootstrap
from headprune.experiments.head_roles.sweep import kept_by_layer, sweep_table


def main(
    masks: list[Path],
    outcomes: list[Path],
    metric: str,
    bootstrap: Bootstrap,
    seed: int,
    table: Path,
    layers: Path,
    roles: Path | None = None,
) -> None:
    runs = list(zip(map(Mask.load, masks), map(Outcomes.load, outcomes), strict=True))
    write_table(table, sweep_table(runs, read_table(roles) if roles else None, metric, bootstrap, seed))
    write_table(layers, kept_by_layer(runs))
