"""What a finished run prints."""

from pathlib import Path

from headprune.workflow.plan import Plan


def final_summary(plan: Plan, rules: set[str]) -> str:
    """`rules` are those behind this run's targets. Other results on disk may be out of date, and are not shown."""
    results, lines = Path(plan.results), [""]
    if "summarise" in rules:
        lines += _gains(plan, with_bias="tabulate_choices" in rules and bool(plan.options.given))
    if "write_report" in rules:
        lines += _warnings(plan)
    if "tabulate_choices" in rules:
        lines += _what_to_ship(plan)
    files = {
        "write_report": ("Report:", "report.html"),
        "tabulate_choices": ("Options:", "choices.tsv"),
        "tabulate_l0": ("L0:", "l0.tsv"),
        "summarise": ("Summary:", "summary.tsv"),
    }
    lines += [f"{title:9}{results / name}" for rule, (title, name) in files.items() if rule in rules]
    return "\n".join(
        [*lines, f"Masks:   {results / 'masks'}" if "summarise" in rules else f"Results are in {results}/"]
    )


# Below, imports are late because pandas would slow every dry run.


def _gains(plan: Plan, with_bias: bool) -> list[str]:
    from headprune.artifacts.tables import read_table
    from headprune.metrics.table import METRICS

    metric, points = METRICS[plan.study.metric], ["baseline", "score", "delta", "ci_low", "ci_high"]
    table = read_table(f"{plan.results}/summary.tsv").drop(columns=["examples", "p_sacrebleu"], errors="ignore")
    if with_bias:
        remains = read_table(f"{plan.results}/analyses/beyond_bias.tsv").set_index("language")["delta"]
        table["beyond_bias"] = table["language"].map(remains).where(table["method"] == "shapley")
        points.append("beyond_bias")
    table[points] = (metric.scale * table[points]).round(2)
    title = f"Test {plan.study.metric}{', in points' if metric.scale > 1 else ''}:"
    return [title, table.round(4).to_string(index=False, na_rep=""), ""]


def _warnings(plan: Plan) -> list[str]:
    from headprune.artifacts.records import Diagnostics

    found = [Diagnostics.load(f"{plan.results}/diagnostics/{language}.json") for language in plan.study.languages]
    lines = [f"Warning ({each.language}): {warning}" for each in found for warning in each.warnings]
    return [*lines, ""] if lines else []


def _what_to_ship(plan: Plan) -> list[str]:
    from headprune.artifacts.tables import read_table
    from headprune.report.shipping_verdicts import shipping_verdicts

    table = read_table(f"{plan.results}/choices.tsv")
    table["file"] = f"{plan.results}/" + table["file"]
    choices = [Path(plan.results, "choices", f"{language}.json") for language in plan.study.languages]
    verdicts = shipping_verdicts(table, choices, plan.study.bootstrap.alpha)
    return ["What to ship:", *(f"  {each.language}: {each.headline}. {each.reason}" for each in verdicts), ""]
