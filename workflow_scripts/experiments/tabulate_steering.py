"""Write one steering experiment's table."""

from pathlib import Path

from headprune.artifacts.outcomes import Outcomes
from headprune.artifacts.tables import write_table
from headprune.config.blocks import Bootstrap
from headprune.experiments.language_heads.steering import steering_table


def main(outcomes: list[Path], experiment: str, bootstrap: Bootstrap, seed: int, table: Path) -> None:
    write_table(table, steering_table([Outcomes.load(path) for path in outcomes], experiment, bootstrap, seed))
