"""What the rules need to know of a study: paths, inputs, and each job's own settings."""

import sys
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Any

from headprune.artifacts.fingerprints import canonical_json, model_files
from headprune.config.data import Source, Split
from headprune.config.loading import load_study
from headprune.config.sources import find_folder, find_source
from headprune.config.study import Study
from headprune.data.contents import MAX_BYTES
from headprune.errors import InputError
from headprune.versions import ALGORITHMS
from headprune.workflow.watching import watch

_MEMORY = Path(".snakemake/headprune/fingerprints")
# For each analysis: its files, whether it is skipped without Shapley values, and the languages that it needs.
_REPORT_PARTS = {
    "maps": (["figures/maps.svg"], True, 1),
    "correlation": (["figures/correlation.svg"], True, 2),
    "head_types": (["analyses/head_types.tsv"], True, 2),
    "zero_shot": (["analyses/zero_shot.tsv", "tables/zero_shot.tex"], False, 1),
    "transfer": (["figures/transfer.svg"], False, 1),
    "curves": (["figures/curves.svg"], False, 1),
    "attention": (["figures/attention.svg"], False, 1),
    "stability": (["analyses/stability.tsv"], False, 1),
    "finetune_control": (["analyses/control.tsv"], False, 1),
}


class Plan:
    def __init__(self, study: Study, config_files: list[Path]) -> None:
        self.study = study
        self._bases = [Path(), *(file.parent for file in reversed(config_files))]
        self.results = f"results/{study.name}"
        self.checkpoint = f"{self.results}/{'checkpoint' if study.finetune else 'base_model'}"
        self.carved_size = study.dev_size if study.data.dev_from_test else None
        # Label weights only steer the scoring of heads, so a change of metric must not retrain the model.
        self.unweighted_encoding = study.encoding.model_copy(update={"balanced": False})
        # Resolved now, so that a missing file stops the run before its first job.
        self.sources = {(split, language): self._find(split, language) for split, language in self._splits()}

    def settings(self, stage: str, *keys: str, **extra: Any) -> str:
        """A job's one param. The job reruns when, and only when, this text changes."""
        return canonical_json(
            {"algorithm": ALGORITHMS[stage], **{key: getattr(self.study, key) for key in keys}, **extra}
        )

    def files(self, split: Split, language: str) -> list[str]:
        return self.sources[split, language].files

    def data_settings(self, split: Split, language: str, *keys: str, **extra: Any) -> str:
        source = self.sources[split, language]
        files = [Path(file) for file in source.files]
        if source.hub and Path(source.hub).is_dir():
            found = sorted(Path(source.hub).rglob("*"))
            files = [path for path in found if not {".git", ".cache"} & set(path.relative_to(source.hub).parts)]
        content = watch([file for file in files if file.is_file()], _MEMORY, MAX_BYTES)
        return self.settings("data", "task", *keys, source=source, content=content, **extra)

    def shapley_settings(self, language: str, **extra: Any) -> str:
        options = self.study.shapley.model_dump(exclude={"shards"})
        return self.settings("scores", "encoding", "seed", **({"shapley": options, "language": language} | extra))

    def shard_files(self, language: str) -> list[str]:
        count = self.study.shapley.shards
        return [f"{self.results}/shards/{language}/{index}.npz" for index in range(count) if count > 1]

    def selection_settings(self) -> str:
        return self.settings("masks", "selection", "encoding", "metric", precision=self.study.shapley.precision)

    def test_settings(self, language: str, *keys: str, **extra: Any) -> str:
        encoding, precision = self.unweighted_encoding, self.study.test_precision
        return self.settings("evaluation", *keys, encoding=encoding, precision=precision, language=language, **extra)

    def analysis_outcomes(self, analysis: str) -> list[str]:
        key = "finetune_control" if analysis == "control" else analysis
        return [f"{self.results}/analyses/{analysis}/{language}.parquet" for language in self.study.languages_for(key)]

    def table_behind(self, part: str) -> str:
        return f"{self.results}/{'summary' if part in ('gains', 'targeted') else f'analyses/{part}'}.tsv"

    def report_parts(self) -> list[str]:
        study = self.study
        has_values = "shapley" in study.methods
        parts = ["figures/gains.svg", "tables/targeted.tex"]
        for analysis, (files, needs_values, fewest_languages) in _REPORT_PARTS.items():
            if len(study.languages_for(analysis)) >= fewest_languages and (has_values or not needs_values):
                parts += files
        return [f"{self.results}/{part}" for part in parts]

    def twins(self) -> dict[str, str]:
        """For each `split/language` that shares its source with another language, one such language."""
        return {
            f"{one.split}/{one.language}": other.language
            for one, other in permutations(self.sources.values(), 2)
            if one.language != other.language and one == other.model_copy(update={"language": one.language})
        }

    @cached_property
    def model(self) -> dict[str, Any]:
        study = self.study
        folder = find_folder(study.model, self._bases)
        content = folder and watch(model_files(folder), _MEMORY)
        return {
            "model": str(folder or study.model),
            "content": content,
            "labels": None if study.finetune else study.labels,
        }

    def _splits(self) -> list[tuple[Split, str]]:
        study = self.study
        splits: list[tuple[Split, str]] = [("train", study.source_language)] if study.finetune else []
        return splits + [(split, language) for split in ("dev", "test") for language in study.languages]

    def _find(self, split: Split, language: str) -> Source:
        data = self.study.data
        return find_source(data, "test" if split == "dev" and data.dev_from_test else split, language, self._bases)


def plan_or_exit(given_files: list[Path], overrides: dict[str, Any], workflow_folder: Path) -> Plan:
    """A user's config stands alone. Only without one does config.yaml count: the working folder's, or else the demo."""
    files = given_files or [Path("config.yaml") if Path("config.yaml").exists() else workflow_folder / "config.yaml"]
    try:
        return Plan(load_study(files, overrides), files)
    except InputError as error:
        print(f"headprune: {error}", file=sys.stderr)
        raise SystemExit(1) from None
