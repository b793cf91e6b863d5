"""Which options a study weighs for each language, and where their files are."""

from typing import Any

from headprune.config.study import Study


class Options:
    def __init__(self, study: Study) -> None:
        self.quick = study.quick_options
        # Each compact model's share of the FLOPs. The first keeps the method's own name.
        shares = list(dict.fromkeys(study.compact.flops)) if study.compact else []
        self.budgets = {f"compact_{share:.12g}" if place else "compact": share for place, share in enumerate(shares)}
        self.trained = study.trained_options
        self.given = [method for method in study.methods if method == "shapley"]
        # Those that are tested by hooks on the shared model, and not from an exported file.
        self.hooked = [*self.given, *self.quick, *self.trained]
        self._controlled = study.languages_for("finetune_control")
        self._checkpoint = "checkpoint" if study.finetune else "base_model"

    def answer_files(self, results: str, language: str) -> list[str]:
        """The dev answers that a language's choice reads."""
        jobs = ["quick", *self.trained, *self.budgets]
        if language in self._controlled:
            jobs.append("finetune")
        return [f"{results}/choices/answers/{job}/{language}.json" for job in jobs]

    def outcome_files(self, results: str, language: str) -> list[str]:
        """The test outcomes of a language's options. The first holds the unpruned model's."""
        files = [f"{results}/choices/outcomes/{job}/{language}.parquet" for job in ("hooked", *self.budgets)]
        if language in self._controlled:
            files.append(f"{results}/analyses/control/{language}.parquet")
        return files

    def inputs_to_export(self, results: str, name: str, language: str) -> dict[str, Any]:
        """The files behind a method or an option. For `chosen`, the choice and every option's."""
        if name in self.budgets:
            return {"candidates": [f"{results}/choices/models/{name}/{language}"]}
        if name != "chosen":
            return {"candidates": [f"{results}/masks/{name}/{language}.json"]}
        names = (*self.hooked, *self.budgets)
        candidates = [self.inputs_to_export(results, each, language)["candidates"][0] for each in names]
        candidates += [f"{results}/control/{language}"] if language in self._controlled else []
        return {"choice": f"{results}/choices/{language}.json", "candidates": candidates}

    @property
    def files(self) -> dict[str, str]:
        """What to use for each option, inside the study's results."""
        files = {
            "unpruned": self._checkpoint,
            "finetune": "control/{lang}",
            "transferred": "masks/transferred/{lang}.json",
        }
        files |= {name: f"masks/{name}/{{lang}}.json" for name in self.hooked}
        # That option changes how the logits are read, and nothing in the model.
        files["label_piece"] = self._checkpoint
        return files | {name: f"{name}/{{lang}}" for name in self.budgets}
