"""What a run prints at its end."""

from pathlib import Path
from typing import Any

from headprune.errors import InputError
from headprune.workflow.plan import Plan


def final_summary(plan: Plan, workflow: Any) -> str:
    """Of what lies behind this run's targets. Other results on disk may be out of date, and are not shown."""
    try:
        return _summary(plan, workflow)
    except InputError as error:
        # Snakemake does not miss a deleted file while all that was made from it is up to date.
        return f"Results are in {plan.results}/, but cannot be summed up: {error}"


def _summary(plan: Plan, workflow: Any) -> str:
    rules = {job.rule.name for job in workflow.dag.jobs}
    results, lines = Path(plan.results), [""]
    if "tabulate_choices" in rules:
        lines += _what_to_ship(plan)
    elif "summarise" in rules and plan.study.generates:
        lines += _masks_to_ship(plan)
    if "summarise" in rules and plan.study.methods:
        lines += _gains(plan, with_bias="tabulate_choices" in rules and bool(plan.options.given))
    if "write_report" in rules:
        lines += warning_lines(plan)
    exports = [job for job in workflow.dag.jobs if job.rule.name in ("export_model", "export_onnx")]
    lines += sorted(f"Export:  {job.output.folder}, from {_exported(job.input)}" for job in exports)
    lines += stray_notice(plan)
    files = {
        "write_report": ("Report:", "report.html"),
        "tabulate_choices": ("Options:", "choices.tsv"),
        "tabulate_l0": ("L0:", "l0.tsv"),
        "summarise": ("Summary:", "summary.tsv"),
    }
    lines += [f"{title:9}{results / name}" for rule, (title, name) in files.items() if rule in rules]
    return "\n".join([*lines, f"Masks:   {results / 'masks'}" if "evaluate" in rules else f"Results are in {results}/"])


def stray_notice(plan: Plan) -> list[str]:
    """Files of a removed language look like current ones, but nothing keeps them up to date."""
    if not (strays := plan.strays()):
        return []
    return [
        f"Notice: {plan.results}/ still holds files of {', '.join(strays)}, which the study no longer lists. They are "
        "in no table, and may be out of date."
    ]


# Below, imports are late because pandas would slow every dry run.


def _exported(inputs: Any) -> str:
    from headprune.artifacts.records import Choice

    return f"the chosen option, {Choice.load(inputs.choice).chosen}" if inputs.get("choice") else inputs.candidates[0]


def _gains(plan: Plan, with_bias: bool) -> list[str]:
    from headprune.artifacts.tables import read_table
    from headprune.evaluation.verdict import GAIN, mask_verdict
    from headprune.tasks.metrics import METRICS

    metric, points = METRICS[plan.study.metric], ["baseline", "score", "delta", "ci_low", "ci_high"]
    table = read_table(f"{plan.results}/summary.tsv").drop(
        columns=["examples", "p_sacrebleu", "metric"], errors="ignore"
    )
    verdicts = []
    if not plan.study.generates:
        rows = table[table["method"] == plan.study.main_method].to_dict("records")
        found = [mask_verdict(row, plan.study.bootstrap.alpha, metric, GAIN) for row in rows]
        verdicts = [f"  {each.language}, by {plan.study.main_method}: {each.headline}." for each in found]
    if with_bias:
        remains = read_table(f"{plan.results}/analyses/beyond_bias.tsv").set_index("language")["delta"]
        table["beyond_bias"] = table["language"].map(remains).where(table["method"] == "shapley")
        points.append("beyond_bias")
    table[points] = (metric.scale * table[points]).round(2)
    title = f"With heads closed, test {plan.study.metric}{', in points' if metric.scale > 1 else ''}:"
    return [title, table.round(4).to_string(index=False, na_rep=""), *verdicts, ""]


def warning_lines(plan: Plan) -> list[str]:
    """What a finished study found wrong with its model and its data."""
    from headprune.artifacts.records import Diagnostics, ModelCard

    found = [Diagnostics.load(f"{plan.results}/diagnostics/{language}.json") for language in plan.study.languages]
    lines = [f"Warning: {warning}" for warning in ModelCard.load(f"{plan.results}/model.json").warnings]
    lines += [f"Warning ({each.language}): {warning}" for each in found for warning in each.warnings]
    return [*lines, ""] if lines else []


def _what_to_ship(plan: Plan) -> list[str]:
    from headprune.artifacts.tables import read_table
    from headprune.evaluation.verdict import shipping_verdicts, shown_options

    table = read_table(f"{plan.results}/choices.tsv")
    table["file"] = f"{plan.results}/" + table["file"]
    choices = [Path(plan.results, "choices", f"{language}.json") for language in table["language"].unique()]
    verdicts = shipping_verdicts(table, choices, plan.study.bootstrap.alpha)
    lines = ["What to ship:"]
    for verdict in verdicts:
        lines.append(f"  {verdict.language}: {verdict.headline}. {verdict.reason}")
        rows = table[table["language"] == verdict.language].to_dict("records")
        lines += [_option_line(row) for row in shown_options(rows)]
    return [*lines, ""]


def _option_line(row: dict[Any, Any]) -> str:
    """A row of choices.tsv, with the figures that it has. A star marks the chosen one."""
    score = f"agreement {100 * row['agreement']:.1f}" if row["agreement"] >= 0 else ""
    if row["score"] >= 0:
        score = f"{100 * row['score']:5.1f} ({100 * row['delta']:+.1f})"
    cost = f"{row['milliseconds']:7.2f} ms {row['megabytes']:5.0f} MB" if row["milliseconds"] > 0 else ""
    return f"    {'*' if row['chosen'] else ' '} {score:15}{cost}  {row['file']}"


def _masks_to_ship(plan: Plan) -> list[str]:
    from headprune.artifacts.tables import read_table
    from headprune.evaluation.verdict import SHIP, mask_verdict
    from headprune.tasks.metrics import METRICS

    study, table, lines = plan.study, read_table(f"{plan.results}/summary.tsv"), []
    for row in table[table["method"] == study.main_method].to_dict("records"):
        found = mask_verdict(row, study.bootstrap.alpha, METRICS[study.metric])
        use = f" Use {plan.results}/masks/{study.main_method}/{found.language}.json." if found.headline == SHIP else ""
        lines.append(f"  {found.language}: {found.headline}. {found.reason}{use}")
    return ["What to ship:", *lines, ""]
