"""Write one steering experiment's table."""

from pathlib import Path

from headprune.analyses.steering import steering_table
from headprune.artifacts.outcomes import Outcomes
from headprune.artifacts.tables import write_table
from headprune.config.options import Bootstrap
from headprune.workflow.jobs import run


def main(outcomes: list[Path], experiment: str, bootstrap: Bootstrap, seed: int, table: Path) -> None:
    write_table(table, steering_table([Outcomes.load(path) for path in outcomes], experiment, bootstrap, seed))


if __name__ == "__main__":
    run(main)
