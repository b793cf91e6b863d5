"""What the rules need to know of a study: paths, inputs, and each job's own settings."""

import math
import sys
from functools import cached_property
from pathlib import Path
from typing import Any

from headprune.artifacts.fingerprints import ALGORITHMS
from headprune.config.blocks import Encoding
from headprune.config.data import Source
from headprune.config.loading import load_study
from headprune.config.study import Study
from headprune.data.contents import MAX_BYTES
from headprune.errors import InputError
from headprune.models.locating import OWN_FILES, base_of, matches, own_files
from headprune.scoring.methods import METHODS
from headprune.workflow.launch import as_argument
from headprune.workflow.options import Options
from headprune.workflow.provenance import MEMORY, watch
from headprune.workflow.sources import files_of, shared_sources, study_sources

_MAIN_TABLES = {"gains": "summary", "targeted": "summary", "shipping": "choices"}
_MAIN_TABLES |= {name: name for name in ("perplexity", "language_heads", "choices")}


class Plan:
    """A source's `purpose` is a split, `trees`, `dev_questions` or `test_questions`."""

    def __init__(self, study: Study, config_files: list[Path]) -> None:
        self.study = study
        self._bases = [Path(), *(file.parent for file in reversed(config_files))]
        self.results = f"results/{study.name}"
        self.checkpoint = f"{self.results}/{'checkpoint' if study.finetune else 'base_model'}"
        self.carved_size = study.dev_size if study.data.dev_from_test else None
        self.sources = study_sources(study, self._bases)
        self.shared_sources = shared_sources(self.sources)
        self.options = Options(study, self.sources)
        # Those that a transferred mask is judged on. The source's own mask has seen its dev examples.
        self.left_out = [each for each in study.languages if each != study.source_language]
        self.curve_methods = [*study.methods, "monte_carlo"] if study.analyses.curve_permutations else study.methods
        # Each lambda of the L0 sweep, by the name of its folder.
        self.penalties = {f"{penalty:.12g}": penalty for penalty in (study.l0.lambdas if study.l0 else [])}

    def settings(self, stage: str, *keys: str, **extra: Any) -> str:
        """All that decides a job's results, besides its input files. The job reruns when this text changes."""
        return as_argument({"algorithm": ALGORITHMS[stage], **{key: getattr(self.study, key) for key in keys}, **extra})

    def unweighted_encoding(self, language: str, task: str | None = None) -> Encoding:
        """Label weights only steer the scoring of heads, so a change of metric must not retrain the model."""
        return self.study.encoding(language, task).model_copy(update={"balanced": False})

    def files(self, purpose: str, language: str) -> list[str]:
        """A source's local files, for the DAG. Their `content` decides reruns, so rules mark them as ancient."""
        files = files_of(self.sources[purpose, language]) if (purpose, language) in self.sources else []
        # Snakemake would read these as wildcards or variables.
        return [file for file in files if not set(file) & set("{}<")]

    def content(self, purpose: str, language: str) -> object:
        """A fingerprint of a source's local files."""
        if not (source := self.sources.get((purpose, language))):
            return None
        files = [Path(file) for file in files_of(source)]
        if source.hub and Path(source.hub).is_dir():
            found = sorted(Path(source.hub).rglob("*"))
            files = [path for path in found if not {".git", ".cache"} & set(path.relative_to(source.hub).parts)]
        # Raw text is streamed, and so has no limit.
        most_bytes = math.inf if purpose == "unlabelled" else MAX_BYTES
        return watch([file for file in files if file.is_file()], MEMORY, most_bytes)

    def data_settings(self, purpose: str, language: str, *keys: str, **extra: Any) -> str:
        """For a job that reads a source."""
        source, content = self.sources[purpose, language], self.content(purpose, language)
        return self.settings("data", "task", *keys, source=source, content=content, **extra)

    def dev_data_settings(self, language: str) -> str:
        """For the job that draws the dev subset, and keeps the test's texts out of it."""
        test = {"test": self.sources["test", language], "test_content": self.content("test", language)}
        return self.data_settings("dev", language, "dev_size", "seed", **test)

    def held_out_sources(self, language: str) -> list[Source]:
        """The language's dev and test data, as far as it has them."""
        return [self.sources[split, language] for split in ("dev", "test") if (split, language) in self.sources]

    def text_settings(self, language: str) -> str:
        """For the job that takes raw text, and keeps the labelled texts out of it."""
        contents = [self.content(split, language) for split in ("dev", "test")]
        held_out = {"held_out": self.held_out_sources(language), "held_out_content": contents}
        return self.data_settings("unlabelled", language, "seed", **held_out)

    def dev_settings(self, stage: str, language: str, *keys: str, task: str | None = None, **extra: Any) -> str:
        """For a job that runs the model on dev data."""
        encoding, precision = self.study.encoding(language, task), self.study.shapley.precision
        return self.settings(stage, *keys, encoding=encoding, precision=precision, **extra)

    def method_settings(self, stage: str, method: str, language: str) -> str:
        """For a job that runs a method by its row."""
        return self.dev_settings(stage, language, "seed", method=method, settings=self.study.settings_of(method))

    def option_settings(self, language: str, **extra: Any) -> str:
        """For a job that fits options. They learn from the plain loss, whatever the metric."""
        encoding, precision = self.unweighted_encoding(language), self.study.shapley.precision
        return self.settings("options", "seed", encoding=encoding, precision=precision, **extra)

    def shapley_settings(self, language: str, **extra: Any) -> str:
        """For a job that samples marginals. The number of shards changes no result."""
        shapley = self.study.shapley.as_used().model_dump(exclude={"shards"})
        own = {"encoding": self.study.encoding(language), "shapley": shapley, "language": language}
        return self.settings("scores", "seed", **(own | extra))

    def test_settings(self, language: str, *keys: str, task: str | None = None, **extra: Any) -> str:
        """For a job that runs the model on test data."""
        encoding, precision = self.unweighted_encoding(language, task), self.study.test_precision
        return self.settings("evaluation", *keys, encoding=encoding, precision=precision, language=language, **extra)

    def export_settings(self, language: str) -> str:
        return self.settings("export", encoding=self.unweighted_encoding(language))

    def control_settings(self, language: str) -> str:
        """For a job that fine-tunes on the dev subset."""
        encoding = self.unweighted_encoding(language)
        return self.settings("options", "seed", encoding=encoding, control=self.study.analyses.control)

    def ranking_for(self, option: str, language: str) -> list[str] | str:
        """The scores that the option's row starts from, if any."""
        method = METHODS[option].starts_from
        return f"{self.results}/scores/{method}/{language}.parquet" if method else []

    def later_masks(self, language: str) -> list[str]:
        """The masks that the options and the zero-shot analysis will run on a language's test examples."""
        study = self.study
        files = [f"{option}/{language}" for option in self.options.quick]
        files += [f"{method}/{study.source_language}" for method in study.methods if study.analyses.zero_shot]
        return [f"{self.results}/masks/{file}.json" for file in files]

    def shipped(self, language: str) -> str:
        """The method or option that the targets `export` and `onnx` take, or `chosen`."""
        study = self.study
        if language in study.unlabelled_languages and not self.options.served(language):
            return "transferred"
        if language in study.unlabelled_languages:
            return "compact" if study.export == "compact" else "chosen"
        return study.export or (study.main_method if study.generates else "chosen")

    def compact_settings(self, budget: str, language: str) -> str:
        """For the job that fits the compact model of that name."""
        study = self.study
        compact = study.settings_of("compact")
        if compact.flops:
            compact = compact.model_copy(update={"flops": [self.options.budgets[budget]]})
        source = f"{study.model}, fine-tuned on {study.source_language}" if study.finetune else study.model
        return self.option_settings(language, compact=compact, source=source, metric=study.metric, margin=study.margin)

    def of_others(self, pattern: str, language: str) -> list[str]:
        """The files, with `{lang}` in their path inside the results, of all labelled languages but this one."""
        return [f"{self.results}/{pattern.format(lang=other)}" for other in self.study.languages if other != language]

    def shard_files(self, language: str) -> list[str]:
        count = self.study.shapley.as_used().shards
        return [f"{self.results}/shards/{language}/{index}.npz" for index in range(count) if count > 1]

    def training_language(self, language: str) -> str:
        """The language whose training data the model that is tested on `language` has learnt from."""
        return language if self.study.task_row.translates else self.study.source_language

    def trained_on(self, language: str) -> list[str] | str:
        """The file of that training data, if the study trains."""
        own = self.training_language(language)
        return f"{self.results}/examples/train/{own}.parquet" if own in self.study.training_languages else []

    def tests_after_training(self, language: str) -> list[Source]:
        """The test data of the models that learn from a language's training data."""
        tested = [each for purpose, each in self.sources if purpose == "test"]
        return [self.sources["test", each] for each in tested if self.training_language(each) == language]

    def language_reading(self, read_language: str) -> str:
        """A language of the study whose examples give the encoder text in `read_language`."""
        return read_language if read_language in self.study.languages else self.study.languages[0]

    def role_tables(self) -> list[str]:
        return [f"{self.results}/roles/{language}.tsv" for language in self.study.read_languages if self.study.roles]

    def analysis_outcomes(self, analysis: str) -> list[str]:
        key = "finetune_control" if analysis == "control" else analysis
        return [f"{self.results}/analyses/{analysis}/{language}.parquet" for language in self.study.languages_for(key)]

    def table_behind(self, part: str) -> str:
        """The result table that a figure or a laid-out table shows."""
        return f"{self.results}/{_MAIN_TABLES.get(part, f'analyses/{part}')}.tsv"

    def strays(self) -> list[str]:
        """The languages that have results here, and are no longer in the study."""
        found = {path.stem for path in Path(self.results, "examples").glob("[dt]e*/*.parquet")}
        return sorted(found - {*self.study.languages, *self.study.unlabelled_languages})

    @cached_property
    def model(self) -> dict[str, Any]:
        """The settings of the job that fetches the model."""
        study, folder = self.study, self._model_folder
        settings: dict[str, Any] = {
            "model": str(folder or study.model),
            "content": None,
            "labels": None if study.finetune else study.labels,
        }
        if folder:
            base = Path((base_of(folder) or (folder,))[0])
            files = [file for each in dict.fromkeys((folder, base)) if each.is_dir() for file in own_files(each)]
            settings["content"] = watch(files, MEMORY)
        return settings | ({"architecture": study.architecture.model_dump()} if study.architecture else {})

    @property
    def held_model_files(self) -> list[str]:
        """Release 0.1.0 also linked a folder's notes and logs. They stay, since stored state is filed under them."""
        links = [path for path in sorted(Path(self.results, "base_model").glob("*")) if path.is_symlink()]
        return [link.name for link in links if not matches(link, OWN_FILES)]

    @property
    def _model_folder(self) -> Path | None:
        """Relative if the model and the results can move together."""
        paths = (base / Path(self.study.model).expanduser() for base in self._bases)
        folder = next((path for path in paths if path.is_dir()), None)
        return folder if not folder or Path(self.results).resolve().is_relative_to(Path.cwd()) else folder.resolve()


def plan_or_exit(given_files: list[Path], overrides: dict[str, Any], workflow_folder: Path) -> Plan:
    """A user's config stands alone. Only without one does config.yaml count: the working folder's, or else the demo."""
    files = given_files or [Path("config.yaml") if Path("config.yaml").exists() else workflow_folder / "config.yaml"]
    try:
        return Plan(load_study(files, overrides), files)
    except InputError as error:
        print(f"headprune: {error}", file=sys.stderr)
        raise SystemExit(1) from None


def report_parts(study: Study) -> list[str]:
    """Paths inside the study's results."""

    def count(analysis: str) -> int:
        return len(study.languages_for(analysis))

    has_values = "shapley" in study.methods
    wanted = {
        "figures/gains.svg tables/targeted.tex": study.methods,
        "choices.tsv figures/shipping.svg figures/choices.svg": not study.generates,
        "analyses/by_label.tsv analyses/disagreements.tsv": not study.generates,
        "analyses/beyond_bias.tsv": has_values and not study.generates,
        "figures/maps.svg": count("maps") and study.methods and study.main_method != "random",
        "figures/correlation.svg": has_values and count("correlation") > 1,
        "analyses/head_types.tsv": has_values and count("head_types") > 1,
        "analyses/zero_shot.tsv tables/zero_shot.tex": count("zero_shot"),
        "figures/transfer.svg": count("transfer"),
        "figures/curves.svg": count("curves"),
        "figures/attention.svg": count("attention"),
        "analyses/stability.tsv": count("stability"),
        "analyses/control.tsv": count("finetune_control"),
        "analyses/comparison.tsv": study.compares_methods,
        "analyses/head_roles.tsv": study.roles,
        "l0.tsv figures/l0.svg": study.l0,
        "perplexity.tsv figures/perplexity.svg language_heads.tsv figures/language_heads.svg": study.lahis,
        "analyses/off_target.tsv": count("off_target"),
        "analyses/conflict.tsv": count("conflict"),
        "analyses/soft_mask.tsv": count("soft_mask"),
    }
    return [file for files, is_wanted in wanted.items() if is_wanted for file in files.split()]
