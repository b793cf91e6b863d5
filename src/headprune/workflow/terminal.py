"""What a finished run prints."""

from pathlib import Path

from headprune.workflow.plan import Plan


def final_summary(plan: Plan, rules: set[str]) -> str:
    """`rules` are those behind this run's targets. Other results on disk may be out of date, and are not shown."""
    # Imported late: pandas would slow every dry run.
    from headprune.artifacts.records import Diagnostics
    from headprune.artifacts.tables import read_table
    from headprune.metrics.table import METRICS

    results = Path(plan.results)
    if "summarise" not in rules:
        return f"\nResults are in {results}/"
    table = read_table(results / "summary.tsv").drop(columns=["examples", "p_sacrebleu"], errors="ignore")
    metric = METRICS[plan.study.metric]
    points = ["baseline", "score", "delta", "ci_low", "ci_high"]
    table[points] = (metric.scale * table[points]).round(2)
    lines = [
        "",
        f"Test {plan.study.metric}{', in points' if metric.scale > 1 else ''}:",
        table.round(4).to_string(index=False),
        "",
    ]
    if "write_report" in rules:
        for language in plan.study.languages:
            found = Diagnostics.load(results / "diagnostics" / f"{language}.json")
            lines += [f"Warning ({language}): {warning}" for warning in found.warnings]
        lines += ["", f"Report:  {results / 'report.html'}"]
    if "tabulate_l0" in rules:
        lines.append(f"L0:      {results / 'l0.tsv'}")
    return "\n".join([*lines, f"Summary: {results / 'summary.tsv'}", f"Masks:   {results / 'masks'}"])
