"""The `headprune` command."""

import argparse
import json
import signal
import sys
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path
from typing import Any

from headprune.config.loading import load_study
from headprune.config.study import Study
from headprune.errors import InputError, suggestion
from headprune.workflow.starting import run_study, snakemake_command

_PACKAGE = Path(__file__).parent


def main() -> None:
    parser = _parser()
    # Whatever follows `run` and `export` is sorted out below, since most of it is Snakemake's.
    takes_options = sys.argv[1:2] in (["run"], ["export"]) and sys.argv[2:3] not in ([], ["-h"], ["--help"])
    given = argparse.Namespace(command=sys.argv[1]) if takes_options else parser.parse_args()
    try:
        if given.command == "compact":
            _compact(given)
        elif given.command == "predict":
            _predict(given.folder)
        elif given.command == "init":
            _init(given.file)
        elif given.command == "check":
            _check(*split_file([*(given.config or []), *([given.file] if given.file else [])]))
        elif given.command == "compare":
            _compare(given.folders, given.output)
        elif given.command == "export":
            _export(*split_file(sys.argv[2:]))
        else:
            run_study(*split_file(sys.argv[2:]))
    except InputError as error:
        sys.exit(f"headprune: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="headprune", description="Adapt a multilingual transformer to each language.")
    parser.add_argument("--version", action="version", version=version("headprune"))
    commands = parser.add_subparsers(dest="command", required=True)
    compact = commands.add_parser("compact", help="make a small, fast model from a checkpoint and raw text")
    compact.add_argument("model", help="a fine-tuned classifier or tagger: a folder or a Hub id")
    compact.add_argument("text", type=Path, help="thousands of texts like those it will serve, one on each line")
    compact.add_argument("--out", type=Path, required=True, help="the folder to write; the work goes to OUT-study")
    compact.add_argument("--test", type=Path, help="labelled examples to measure the result on")
    compact.add_argument("--dev", type=Path, help="labelled examples to learn from too; needs --test")
    compact.add_argument("--language", default="und", help="for the model card, and for files of several languages")
    compact.add_argument("--flops", type=float, default=0.08, help="the share of the layers' FLOPs to keep (0.08)")
    compact.add_argument("--config", nargs="+", metavar="KEY=VALUE", help="further keys of a study's config")
    predict = commands.add_parser("predict", help="print a served folder's answer for each line of standard input")
    predict.add_argument("folder", type=Path, help="as `headprune compact` writes it")
    init = commands.add_parser("init", help="write a commented config")
    init.add_argument("file", type=Path, nargs="?", default="config.yaml")
    check = commands.add_parser("check", help="read the model and the data, and estimate the time")
    check.add_argument("file", nargs="?", help="the study's config")
    check.add_argument("--config", nargs="+", metavar="KEY=VALUE", help="replace values of the config")
    run = commands.add_parser("run", help="run the study in the current folder")
    export = commands.add_parser("export", help="write each language's chosen option as a stock checkpoint")
    for each in (run, export):
        each.add_argument("file", help="the study's config")
        each.add_argument("--verbose", action="store_true", help="show all that Snakemake says")
    export.add_argument("language", nargs="?", help="only this one")
    for each in (run, export):
        each.add_argument("options", nargs="*", help="Snakemake's targets and options, such as --config KEY=VALUE")
    compare = commands.add_parser("compare", help="mean gains and their spread over several seeds' results")
    compare.add_argument("folders", type=Path, nargs="+", help="results/NAME of each run")
    compare.add_argument("--output", type=Path, help="also write the table to this TSV file")
    return parser


def split_file(words: list[str]) -> tuple[Path, list[str]]:
    """The config and the other words. It comes first, or else is the first YAML or JSON file among them."""
    for place, word in enumerate(words):
        is_first = place == 0 and not word.startswith("-") and "=" not in word
        if is_first or (Path(word).suffix in (".yaml", ".yml", ".json") and "=" not in word):
            # Snakemake's flags take any number of values, so what followed the file goes before them.
            return Path(word), [*words[place + 1 :], *words[:place]]
    raise InputError("Name the study's config, as in study.yaml. `headprune init` writes one to start from.")


def _init(file: Path) -> None:
    try:
        with file.open("x", encoding="utf-8") as handle:
            handle.write((_PACKAGE / "config" / "starter.yaml").read_text(encoding="utf-8"))
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}. Give another name: headprune init FILE") from None
    print(f"Wrote {file}. Edit it, then: headprune check {file}")


def _overrides(assignments: list[str] | None) -> dict[str, Any]:
    """The values of --config, read as Snakemake does it."""
    if not assignments:
        return {}
    from snakemake.cli import parse_config

    try:
        return parse_config(assignments)
    except ValueError as error:
        raise InputError(f"--config: {error}") from None


def _study(file: Path, assignments: list[str]) -> Study:
    return load_study([file], _overrides(assignments))


def _compact(given: argparse.Namespace) -> None:
    from headprune.workflow.shortcut import Request, compact

    files = given.text, given.out, given.dev, given.test
    print(*compact(Request(given.model, *files, given.language, given.flops, _overrides(given.config))), sep="\n")


def _predict(folder: Path) -> None:
    """A classifier prints a label, and reads a pair from a line with a tab. A tagger prints its spans as JSON."""
    from headprune.compact.model import CompactModel

    small = CompactModel.load(folder, with_weights=False)
    # Ends quietly when a reader such as `head` has had enough.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            text = line.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeDecodeError:
            raise InputError(f"Line {number} of the input is not UTF-8. Convert it, as with iconv.") from None
        if small.per_token:
            answer = json.dumps([span._asdict() for span in small.predict([text])[0]], ensure_ascii=False)
        else:
            answer = small.predict([text.strip().split("\t", 1)])[0] if text.strip() else ""
        print(answer, flush=True)


def _check(file: Path, assignments: list[str]) -> None:
    from headprune.workflow.plan import Plan

    plan = Plan(_study(file, assignments), [file])
    # Only now, so that a config error does not wait for torch.
    from headprune.workflow.checking import check_study

    dry_run = snakemake_command(file, ["--dry-run", *(["--config", *assignments] if assignments else [])])
    if problems := check_study(plan, dry_run):
        raise InputError("\n".join(problems))


def _compare(folders: list[Path], output: Path | None) -> None:
    from headprune.artifacts.tables import write_table
    from headprune.experiments.shapley.comparisons import compare_runs
    from headprune.tasks.metrics import METRICS

    table, notices = compare_runs(folders)
    if output:
        write_table(output, table)
    metric, scaled = METRICS.get(table.pop("metric")[0]), ["baseline", "delta", "sd", "ci_low", "ci_high"]
    table[scaled] *= metric.scale if metric else 1
    print(f"Test {metric.title if metric else 'scores'}, with 95% intervals between the runs:")
    print(
        table.round(2 if metric else 4).to_string(index=False, na_rep=""),
        *(f"Notice: {each}" for each in notices),
        sep="\n",
    )


def _export(file: Path, options: list[str]) -> None:
    if not options or options[0].startswith("-"):
        run_study(file, ["export", *options])
        return
    language, *options = options
    after_flag = options[options.index("--config") + 1 :] if "--config" in options else []
    study = _study(file, list(takewhile(lambda word: not word.startswith("-"), after_flag)))
    if language not in (known := [*study.languages, *study.unlabelled_languages]):
        raise InputError(f"{file} has no language '{language}'. {suggestion(language, known)}")
    run_study(file, [f"results/{study.name}/export/{language}", *options])
