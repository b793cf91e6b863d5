"""Write report.html."""

from collections.abc import Sequence
from pathlib import Path

from headprune.artifacts.files import write_text
from headprune.config.study import Study
from headprune.report.page import Results, report_page


def main(
    study: Study,
    summary: Path,
    card: Path,
    parts: list[Path],
    versions: dict[str, str],
    page: Path,
    diagnostics: Sequence[Path] = (),
    scores: Sequence[Path] = (),
    outcomes: Sequence[Path] = (),
    choices: Sequence[Path] = (),
) -> None:
    write_text(
        page, report_page(study, Results(summary, card, diagnostics, scores, outcomes, choices, parts), versions)
    )
