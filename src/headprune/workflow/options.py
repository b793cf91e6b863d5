"""Which options a study weighs for each language, and where their files are."""

from typing import Any

from headprune.config.study import Study
from headprune.workflow.sources import Sources


class Options:
    def __init__(self, study: Study, sources: Sources) -> None:
        self._study, self._sources, self._results = study, sources, f"results/{study.name}"
        self.quick = study.quick_options
        # Each compact model's share of the FLOPs. The first keeps the method's own name.
        shares = study.compact.budgets[: None if study.compact.flops else 1] if study.compact else []
        self.budgets = {f"compact_{share:.12g}" if place else "compact": share for place, share in enumerate(shares)}
        self.trained = study.trained_options
        self.given = [method for method in study.methods if method == "shapley"]
        # Those that are tested by hooks on the shared model, and not from an exported file.
        self.hooked = [*self.given, *self.quick, *self.trained]

    def served(self, language: str) -> list[str]:
        """The language's options that are ONNX files. Without labels or raw text, nothing could judge them."""
        is_judged = language in self._study.languages or ("unlabelled", language) in self._sources
        return ["int8"] * self._study.int8 + list(self.budgets) if is_judged else []

    def examples(self, split: str, language: str) -> list[str] | str:
        """The file of those examples, if the language has them."""
        return f"{self._results}/examples/{split}/{language}.parquet" if (split, language) in self._sources else []

    def folder(self, option: str, language: str) -> str:
        """Where a served option is written first."""
        return f"{self._results}/{'onnx/int8' if option == 'int8' else f'choices/models/{option}/{language}'}"

    def inputs_to_choose(self, language: str, whole_size_only: bool = False) -> dict[str, Any]:
        """The options' held-out answers, and for a language without labels any transferred mask."""
        is_labelled = language in self._study.languages
        jobs = ["quick", *self.trained] * is_labelled + ([] if whole_size_only else self.served(language))
        answers = [f"{self._results}/choices/answers/{job}/{language}.json" for job in jobs]
        return {"answers": answers, "transferred": [] if is_labelled else self._masks(language)}

    def inputs_to_teach(self, language: str) -> dict[str, Any]:
        """A language with labels and raw text has its most accurate option as the teacher."""
        if not (self.examples("dev", language) and self.examples("unlabelled", language)):
            return {}
        return {"choice": f"{self._results}/choices/teachers/{language}.json", "candidates": self._masks(language)}

    def inputs_to_export(self, name: str, language: str) -> dict[str, Any]:
        """The files behind a method or an option. For `chosen`, the choice and every option's."""
        if name == "chosen":
            candidates = [*self._masks(language), *(self.folder(each, language) for each in self.served(language))]
            return {"choice": f"{self._results}/choices/{language}.json", "candidates": candidates}
        mask = f"{self._results}/masks/{name}/{language}.json"
        return {"candidates": [self.folder(name, language) if name in self.budgets else mask]}

    def masked_outcomes(self, language: str) -> list[str]:
        """The test outcomes that hold the unpruned model's, if the language is tested."""
        job = "hooked" if language in self._study.languages else "transferred"
        return [f"{self._results}/choices/outcomes/{job}/{language}.parquet"] if self.examples("test", language) else []

    def outcome_files(self, language: str) -> list[str]:
        """The outcomes of all the language's options."""
        served = [f"{self._results}/choices/outcomes/{job}/{language}.parquet" for job in self.served(language)]
        return self.masked_outcomes(language) + served

    def compact_folders(self, language: str) -> list[str]:
        return [f"{self._results}/{name}/{language}" for name in self.served(language) if name in self.budgets]

    @property
    def files(self) -> dict[str, str]:
        """What to use for each option, inside the study's results."""
        files = {name: f"masks/{name}/{{lang}}.json" for name in (*self.hooked, "transferred")}
        # `label_piece` changes how the logits are read, and nothing in the model.
        files |= dict.fromkeys(("unpruned", "label_piece"), "checkpoint" if self._study.finetune else "base_model")
        return files | {name: f"{name}/{{lang}}" for name in self.budgets} | {"int8": "onnx/int8"}

    def _masks(self, language: str) -> list[str]:
        names = self.hooked if language in self._study.languages else ["transferred"] * self._study.transfers
        return [f"{self._results}/masks/{name}/{language}.json" for name in names]
