"""Test one exported model in ONNX Runtime, and measure it against the whole one."""

from pathlib import Path

from headprune.artifacts.examples import Examples
from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import Condition, Outcomes
from headprune.config.options import Encoding
from headprune.models.anatomy import flops_share
from headprune.models.checkpoints import load_model, load_tokenizer
from headprune.models.corpus import Corpus
from headprune.shipping.runtime import Exported, folder_bytes, seconds_per_example, unknown_share
from headprune.workflow.jobs import run_job


def main(
    checkpoint: Path,
    test: Path,
    mask: Path,
    folder: Path,
    whole: Path,
    encoding: Encoding,
    budget: str,
    language: str,
    outcomes: Path,
) -> None:
    model, examples, gates = load_model(checkpoint, encoding.task), Examples.load(test).items, Mask.load(mask)
    reference, own = (Corpus(model, load_tokenizer(each), examples, encoding) for each in (checkpoint, folder))
    exported = Exported(folder, own)
    whole_seconds, seconds = seconds_per_example([Exported(whole, reference), exported])
    costs = {
        "flops": flops_share(model, gates),
        "speedup": whole_seconds / seconds,
        "size": folder_bytes(folder) / folder_bytes(whole),
        "unknown_tokens": unknown_share(own),
    }
    predicted = {Condition(budget, language, gates.pruned): exported.answers()}
    about = {"costs": costs, "seconds_per_example": seconds, "bytes": folder_bytes(folder)}
    Outcomes(language, reference.labels, reference.groups, reference.whole_gold, predicted, about).save(outcomes)


if __name__ == "__main__":
    run_job(main)
