"""`headprune compact`: writes a study for one checkpoint and one text file, runs it, and hands the model over."""

import shlex
import subprocess
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from headprune.artifacts.files import atomic, write_text
from headprune.artifacts.records import Choice
from headprune.artifacts.served_folder import check_replaceable, copy_served
from headprune.artifacts.tables import read_table
from headprune.config.loading import load_study
from headprune.errors import InputError
from headprune.models.fetching import label_names_of
from headprune.models.locating import ADAPTER_CONFIG, read_config, without_weights
from headprune.tasks import task_of_class
from headprune.tasks.classification import TEXT_CLASSIFICATION
from headprune.tasks.metrics import METRICS, are_entity_tags
from headprune.tasks.tagging import TOKEN_CLASSIFICATION
from headprune.workflow.plan import Plan
from headprune.workflow.starting import snakemake_command
from headprune.workflow.terminal import warning_lines

_CONFIG = "study.yaml"
_HEADING = "# `headprune compact` writes this file anew each time. For a study of your own, edit a copy.\n"
_ADAPTER_TASKS = {"TOKEN_CLS": TOKEN_CLASSIFICATION, "SEQ_CLS": TEXT_CLASSIFICATION}


@dataclass(frozen=True)
class Request:
    """What the command was given. `overrides` are further keys of the study's config."""

    model: str
    text: Path
    out: Path
    dev: Path | None
    test: Path | None
    language: str
    flops: float
    overrides: dict[str, Any]


def compact(request: Request) -> list[str]:
    """Leaves the served folder in `request.out`, and the study beside it. Returns the lines that sum it up."""
    out = request.out.resolve()
    work = out.with_name(f"{out.name}-study")
    check_replaceable(out)
    _check_own(work)
    study = load_study([], request.overrides, _settings(request))
    settings = study.model_dump(mode="json", exclude_unset=True)
    write_text(work / _CONFIG, _HEADING + yaml.safe_dump(settings, allow_unicode=True, sort_keys=False))
    with chdir(work):
        plan = Plan(study, [Path(_CONFIG)])
        # The study's own summary is for many languages and options.
        if subprocess.run(snakemake_command(Path(_CONFIG), []), stdout=subprocess.DEVNULL, check=False).returncode:
            raise InputError(f"The run stopped. Finished work is kept in {work}, and the same command goes on from it.")
        warnings = warning_lines(plan)
    results = work / plan.results
    with atomic(out, merge=True) as scratch:
        copy_served(results / "compact" / request.language, scratch, may_link=False)
    return [*warnings, *_summary(request, results)]


def _check_own(work: Path) -> None:
    config = work / _CONFIG
    is_own = config.is_file() and config.read_bytes().startswith(_HEADING.encode())
    if work.exists() and not is_own and (work.is_file() or any(work.iterdir())):
        raise InputError(f"The work would go to {work}, which holds something else. Give --out another name.")


def _settings(request: Request) -> dict[str, Any]:
    files = {"unlabelled": request.text, "dev": request.dev, "test": request.test}
    for file in filter(None, files.values()):
        if not file.is_file():
            raise InputError(f"{file} is not a file. Check the path.")
    if request.dev and not request.test:
        raise InputError(
            "--dev needs --test, since the examples that a model learns from cannot also judge it. Split the file: "
            "a few hundred examples are enough for each."
        )
    is_local = Path(request.model).is_dir()
    folder = without_weights(request.model, request.overrides.get("revision"))
    task = request.overrides.get("task") or _task_of(request.model, folder)
    has_entities = (folder / "config.json").exists() and are_entity_tags(label_names_of(folder))
    return {
        "name": "compact",
        "task": task,
        "model": str(folder.resolve()) if is_local else request.model,
        "languages" if request.dev else "unlabelled_languages": [request.language],
        "data": {split: str(file.resolve()) for split, file in files.items() if file},
        "metric": "entity_f1" if has_entities and task == TOKEN_CLASSIFICATION.name else None,
        "methods": [],
        "compact": {"flops": request.flops},
    }


def _task_of(name: str, folder: Path) -> str:
    """From the class that the checkpoint was saved as, or from its adapter."""
    if (folder / ADAPTER_CONFIG).exists():
        task = _ADAPTER_TASKS.get(read_config(folder, ADAPTER_CONFIG).get("task_type", ""))
    else:
        task = task_of_class("".join(read_config(folder).get("architectures") or []))
    if not task or task.generates:
        raise InputError(
            f"{name} was not saved as a fine-tuned classifier or tagger. Give a model of a class such as "
            "BertForSequenceClassification, or name its task: --config task=text_classification."
        )
    return task.name


def _summary(request: Request, results: Path) -> list[str]:
    rows = {row["option"]: row for row in read_table(results / "choices.tsv").to_dict("records")}
    small = rows["compact"]
    choice = Choice.load(results / "choices" / f"{request.language}.json")
    agreement = choice.options["compact"].agreement
    assert agreement
    lines = [f"Wrote {request.out}, with {small['flops']:.0%} of the layers' FLOPs."]
    if agreement.missing_labels:
        lines.append(
            f"  Do not use it: {request.text} seems to be of another domain, since the model hardly gives "
            f"{', '.join(agreement.missing_labels)} there. Give text like that which it will serve."
        )
    if request.test:
        score, delta, low, high = (100 * small[name] for name in ("score", "delta", "ci_low", "ci_high"))
        change = f"{delta:+.1f} ({low:+.1f} to {high:+.1f}) against the original"
        lines.append(f"  Score:      test {METRICS[small['metric']].title} {score:.1f}, {change}")
    score, low, high = (100 * each for each in (agreement.score, agreement.ci_low, agreement.ci_high))
    found = f"{score:.1f} ({low:.1f} to {high:.1f}) with its teacher on {agreement.texts} held-out texts"
    lines.append(f"  Agreement:  {found}; that is not accuracy")
    speed = f"{small['milliseconds']:.2f} ms a text, {small['speedup']:.1f} times as fast as the original"
    size = f"{small['megabytes']:.1f} MB, {1 / small['size']:.1f} times smaller"
    if int8 := rows.get("int8"):
        speed += f" (int8 alone: {int8['speedup']:.1f})"
        size += f" (int8 alone: {1 / int8['size']:.1f})"
    folder = shlex.quote(str(request.out))
    return [
        *lines,
        f"  Speed:      {speed}",
        f"  Size:       {size}",
        f"Try it:    echo 'Your text' | headprune predict {folder}",
        f'Serve it:  headprune.CompactModel.load({str(request.out)!r}, with_weights=False).predict(["Your text"])',
        f"           {request.out / 'README.md'} has code that needs only ONNX Runtime.",
        f"Report:    {results / 'report.html'}",
    ]
