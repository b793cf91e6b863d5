"""Write choices.tsv, and what Shapley's masks gain beyond the output bias."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.outcomes import Outcomes
from headprune.artifacts.records import Choice
from headprune.artifacts.tables import write_table
from headprune.config.blocks import Bootstrap
from headprune.evaluation.choice_tables import Tested, beyond_bias_table, choice_table, disagreement_table, label_table


def main(
    languages: list[str],
    unlabelled_languages: list[str],
    choices: list[Path],
    files: dict[str, str],
    metric: str,
    bootstrap: Bootstrap,
    seed: int,
    table: Path,
    by_label: Path,
    disagreements: Path,
    beyond_bias: Path | None = None,
    outcomes: Sequence[Path] = (),
    tests: Sequence[Path] = (),
) -> None:
    # The file is empty where the model has no ONNX export.
    parts = [Outcomes.load(path) for path in outcomes if path.stat().st_size]
    tested = [
        Tested.joined(language, Choice.load(path), [part for part in parts if part.language == language])
        for language, path in zip([*languages, *unlabelled_languages], choices, strict=True)
    ]
    write_table(table, choice_table(tested, files, metric, bootstrap, seed))
    write_table(by_label, label_table(tested, metric))
    examples = {path.stem: Examples.load(path).items for path in tests}
    write_table(disagreements, disagreement_table(tested, examples, metric))
    if beyond_bias:
        write_table(beyond_bias, beyond_bias_table(tested, metric, bootstrap, seed))
