"""Assembles report.html from a study's result files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from headprune.artifacts.outcomes import Outcomes
from headprune.artifacts.records import Diagnostics, ModelCard
from headprune.artifacts.scores import HeadScores
from headprune.artifacts.tables import read_table
from headprune.config.study import Study
from headprune.errors import InputError
from headprune.evaluation.verdict import (
    GAIN,
    NO_EVIDENCE,
    Verdict,
    mask_verdict,
    option_title,
    sampling_note,
    shipping_verdicts,
    shown_options,
)
from headprune.report.score_tables import score_table
from headprune.scoring.methods import METHODS
from headprune.tasks.metrics import METRICS, Metric

_PACKAGES = ("torch", "transformers", "datasets", "numpy", "scipy", "pandas")
_SHOWN_LABELS, _FEWEST_OF_A_LABEL = 4, 10
_TEMPLATES = Environment(
    loader=PackageLoader("headprune.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass(frozen=True)
class Results:
    summary: Path
    card: Path
    diagnostics: Sequence[Path]
    scores: Sequence[Path]
    """Method after method, in the study's order of languages."""
    outcomes: Sequence[Path]
    choices: Sequence[Path]
    """An encoder's, for each language."""
    parts: list[Path]
    """The figures and tables of the analyses that are switched on, known by their file names."""


def report_page(study: Study, results: Results, versions: dict[str, str]) -> str:
    """The whole page as HTML. `versions` are those that only the workflow's own process knows."""
    summary, alpha = read_table(results.summary), study.bootstrap.alpha
    metric = _metric_of(study, summary, results.summary)
    parts = {path.name: path for path in results.parts}
    diagnostics = {each.language: each for each in map(Diagnostics.load, results.diagnostics)}
    tables = {name.removesuffix(".tsv"): read_table(path) for name, path in parts.items() if name.endswith(".tsv")}
    # Only our own plotting code writes these files, and it escapes their text.
    figures = {path.stem: Markup(path.read_text(encoding="utf-8")) for path in parts.values() if path.suffix == ".svg"}
    compared = pd.concat([summary, tables["control"]]) if "control" in tables else summary
    return render(
        "report.html",
        study=study,
        metric=metric,
        methods=METHODS,
        verdicts=_mask_verdicts(study, results, summary),
        shipping=shipping_verdicts(tables["choices"], results.choices, alpha) if results.choices else [],
        option_title=option_title,
        shown_options=shown_options,
        changed_labels=_changed_labels,
        diagnostics=diagnostics,
        gains=compared.to_dict("records"),
        targeted=score_table(compared, alpha, metric) if study.methods else None,
        zero_shot=score_table(tables["zero_shot"], alpha, metric) if "zero_shot" in tables else None,
        tables={name: table.to_dict("records") for name, table in tables.items()},
        figures=figures,
        card=ModelCard.load(results.card),
        costs=_costs(study, results),
        settings=yaml.safe_dump(
            study.model_dump(mode="json", exclude={"compute"}), sort_keys=False, allow_unicode=True
        ),
        versions=versions | {name: version(name) for name in _PACKAGES},
    )


def _changed_labels(by_label: list[dict[str, Any]], option: dict[str, Any]) -> list[tuple[str, float]]:
    """The labels whose F1 a row of choices.tsv changes most, with the changes. Very rare ones would be mostly luck."""
    own = [row for row in by_label if (row["language"], row["option"]) == (option["language"], option["option"])]
    changes = [(row["label"], row["f1"] - row["baseline_f1"]) for row in own if row["count"] >= _FEWEST_OF_A_LABEL]
    return sorted((each for each in changes if each[1]), key=lambda each: -abs(each[1]))[:_SHOWN_LABELS]


def _metric_of(study: Study, summary: pd.DataFrame, path: Path) -> Metric:
    """The summary's own metric, once it is clear that the summary is this study's."""
    if not study.methods:
        return METRICS[study.metric]
    found, cure = set(summary.get("metric", [])), "Delete it, and run again."
    if found != {study.metric}:
        raise InputError(f"{path} holds {', '.join(found) or 'an unnamed metric'}, and not {study.metric}. {cure}")
    if others := set(study.languages) ^ set(summary["language"]):
        raise InputError(f"{path} and the config differ in the languages {', '.join(sorted(others))}. {cure}")
    return METRICS[found.pop()]


def _mask_verdicts(study: Study, results: Results, summary: pd.DataFrame) -> list[Verdict]:
    """An encoder's mask is one option among several, so it is never called the thing to ship here."""
    alpha, metric = study.bootstrap.alpha, METRICS[study.metric]
    rows = summary[summary["method"] == study.main_method].to_dict("records")
    if study.generates:
        return [mask_verdict(row, alpha, metric) for row in rows]
    scores = dict(zip(product(study.methods, study.languages), results.scores, strict=True))
    verdicts = []
    for found in (mask_verdict(row, alpha, metric, GAIN) for row in rows):
        if found.headline == NO_EVIDENCE:
            note = sampling_note(HeadScores.load(scores[study.main_method, found.language]))
            found = replace(found, reason=f"{found.reason} {note}".strip())
        verdicts.append(found)
    return verdicts


def _costs(study: Study, results: Results) -> list[dict[str, Any]]:
    scored = zip(product(study.methods, study.languages), results.scores, strict=True)
    steps = [
        (language, f"{METHODS[method].title} scores", HeadScores.load(path).about)
        for (method, language), path in scored
    ]
    steps += [(each.language, "Test", each.about) for each in map(Outcomes.load, results.outcomes)]
    return [{"language": language, "step": step, **about} for language, step, about in steps if "flops" in about]


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(**values)
