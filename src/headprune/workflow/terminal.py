"""What a run prints: a few lines of progress in place of Snakemake's job blocks, and then its results."""

import logging
import os
import sys
import time
from pathlib import Path
from typing import Any

from headprune.progress import BRIEF
from headprune.workflow.forecast import Sizes, job_seconds
from headprune.workflow.plan import Plan

# Jobs that take less get no line of their own.
_QUICK_SECONDS = 5
# In a pipe, a line is due once this share of the work has passed, or is about to.
_PIPED_STEP = 1 / 30
# Before this share of the work is done, the time so far says little.
_ENOUGH_TO_FORECAST = 0.1


def final_summary(plan: Plan, workflow: Any) -> str:
    """Of what lies behind this run's targets. Other results on disk may be out of date, and are not shown."""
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
    from headprune.tasks.metrics import METRICS

    metric, points = METRICS[plan.study.metric], ["baseline", "score", "delta", "ci_low", "ci_high"]
    table = read_table(f"{plan.results}/summary.tsv").drop(
        columns=["examples", "p_sacrebleu", "metric"], errors="ignore"
    )
    if with_bias:
        remains = read_table(f"{plan.results}/analyses/beyond_bias.tsv").set_index("language")["delta"]
        table["beyond_bias"] = table["language"].map(remains).where(table["method"] == "shapley")
        points.append("beyond_bias")
    table[points] = (metric.scale * table[points]).round(2)
    title = f"With heads closed, test {plan.study.metric}{', in points' if metric.scale > 1 else ''}:"
    return [title, table.round(4).to_string(index=False, na_rep=""), ""]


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


class Status(logging.Handler):
    """Listens to Snakemake's own events."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        super().__init__()
        self._workflow, self._plan, self._started = workflow, plan, time.monotonic()
        self._costs: dict[int, float] = {}
        self._running: dict[int, str] = {}
        self._finished: list[int] = []
        self._shown_at = -1.0

    def emit(self, record: logging.LogRecord) -> None:
        event, details = getattr(record, "event", None), vars(record)
        if event == "run_info":
            dag, study = self._workflow.dag, self._plan.study
            sizes = Sizes(has_text=bool(study.data.unlabelled))
            self._costs = {dag.jobid(job): job_seconds(job.rule.name, study, sizes) for job in dag.needrun_jobs()}
        elif event == "job_info":
            self._running[details["jobid"]] = " ".join([details["rule_name"], *details["wildcards"].values()])
            self._show(self._costs.get(details["jobid"], 1))
        elif event in ("job_finished", "job_error"):
            self._finished.append(job := details.get("job_id", details.get("jobid", -1)))
            self._running.pop(job, None)
        elif str(record.msg).startswith("Nothing to be done"):
            print(f"Everything is up to date.\n{final_summary(self._plan, self._workflow)}")

    def _show(self, cost: float) -> None:
        total = max(sum(self._costs.values()), 1)
        share = sum(self._costs.get(job, 0) for job in self._finished) / total
        is_due = os.environ[BRIEF] == "terminal" or share + cost / total - self._shown_at >= _PIPED_STEP
        if self._shown_at >= 0 and not (is_due and cost > _QUICK_SECONDS):
            return
        self._shown_at, left = share, ""
        if share >= _ENOUGH_TO_FORECAST:
            left = f", about {max(1, round((time.monotonic() - self._started) * (1 / share - 1) / 60))} min left"
        running = list(self._running.values())[::-1]
        names = ", ".join(running[:3]) + (f" and {len(running) - 3} more" if running[3:] else "")
        print(f"[{len(self._finished)} of {len(self._costs)} jobs done{left}] {names}", file=sys.stderr)


def keep_it_brief(workflow: Any, plan: Plan) -> None:
    """If `headprune run` asked for that. Warnings and errors are shown as ever."""
    if BRIEF not in os.environ or not workflow.is_main_process:
        return
    logger = logging.getLogger("snakemake.logging")
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler) and not isinstance(handler, logging.FileHandler):
            handler.setLevel(logging.WARNING)
    logger.addHandler(Status(workflow, plan))
