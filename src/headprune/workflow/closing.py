"""What a finished run prints."""

from pathlib import Path

from headprune.workflow.plan import Plan


def closing_words(plan: Plan) -> str:
    # Imported late: pandas would slow every dry run.
    from headprune.artifacts.records import Diagnostics
    from headprune.artifacts.tables import read_table

    results = Path(plan.results)
    summary = results / "summary.tsv"
    if not summary.exists():
        return f"\nResults are in {results}/"
    table = read_table(summary).drop(columns="examples")
    points = ["baseline", "score", "delta", "ci_low", "ci_high"]
    table[points] = (100 * table[points]).round(2)
    lines = ["", f"Test {plan.study.metric}, in points:", table.round(4).to_string(index=False), ""]
    for language in plan.study.languages:
        if (path := results / "diagnostics" / f"{language}.json").exists():
            lines += [f"Warning ({language}): {warning}" for warning in Diagnostics.load(path).warnings]
    places = {"Report": "report.html", "Summary": "summary.tsv", "Masks": "masks", "Scores": "scores"}
    return "\n".join(
        lines + [f"{title + ':':9}{results / name}" for title, name in places.items() if (results / name).exists()]
    )
