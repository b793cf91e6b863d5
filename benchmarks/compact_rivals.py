"""What a compact model must beat at its budget: the first layers alone, and one-shot Fisher pruning.

Both get the same refitted output layer, and the study's own dev and test examples.
"""

import argparse
import copy
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from headprune.artifacts.examples import Examples
from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.artifacts.tables import write_table
from headprune.config.options import Bootstrap, Compute, Encoding
from headprune.engines.sliced import SlicedEngine
from headprune.evaluation.significance import summarise
from headprune.fitting.compact import best_units
from headprune.fitting.folds import folds_of
from headprune.fitting.refits import as_change
from headprune.games.features import all_features, masked_answers, stock_logits
from headprune.games.loading import GameMaker
from headprune.games.model_game import ModelGame
from headprune.models.anatomy import neuron_projections, unit_costs
from headprune.training.refit import refit

FISHER_EXAMPLES = 128


def first_layers(dev: ModelGame, test: ModelGame, share: float) -> list[np.ndarray]:
    model = copy.deepcopy(dev.model)
    kept = model.config.num_hidden_layers = round(share * dev.layout.layers)
    model.base_model.encoder.layer = model.base_model.encoder.layer[:kept]
    dev, test = (ModelGame(model, game.corpus) for game in (dev, test))
    return refitted_answers(dev, test, np.ones(dev.layout.shape, np.float32), None)


def fisher(dev: ModelGame, test: ModelGame, share: float) -> list[np.ndarray]:
    """Kwon et al.'s mask search: the units with the highest diagonal Fisher information per FLOP stay.

    Their rearranging and rescaling of the mask are left out; the refitted output layer stands in for both.
    """
    layers, width = dev.layout.layers, neuron_projections(dev.model)[0].in_features
    gates = [torch.ones(shape, requires_grad=True) for shape in (dev.layout.shape, (layers, width))]
    engine = SlicedEngine(dev.model, dev.dtype, gates[0] > 0, gates[1] > 0, dev.count)
    information = torch.zeros(dev.size + layers * width)
    # Each gradient is of four examples, which is much faster than of one.
    for rows in np.arange(min(FISHER_EXAMPLES, len(dev.corpus)) // 4 * 4).reshape(-1, 4):
        slots = dev.corpus.slots(rows, dev.device)
        loss = functional.cross_entropy(engine.logits(dev.corpus, rows, slots, *gates), slots.gold, reduction="sum")
        information += torch.cat([each.flatten() for each in torch.autograd.grad(loss, gates)]).square()
    costs = torch.tensor(unit_costs(dev.model)).repeat_interleave(torch.tensor([dev.size, layers * width]))
    kept = best_units(information, costs, share).float().numpy()
    return refitted_answers(dev, test, kept[: dev.size].reshape(layers, -1), kept[dev.size :].reshape(layers, -1))


def refitted_answers(
    dev: ModelGame, test: ModelGame, heads: np.ndarray, neurons: np.ndarray | None
) -> list[np.ndarray]:
    (features,) = all_features(dev, heads[None], neurons)
    folds = np.repeat(folds_of(dev.groups, seed=0), [len(gold) for gold in dev.gold])
    found = refit(features, stock_logits(dev, features), torch.from_numpy(np.concatenate(dev.gold)), folds)
    mask = Mask(heads, dev.identity, neurons=neurons, output=as_change(dev, found.bias, found.weight))
    (answers,) = masked_answers(test, [mask])
    return [answers[row] for row in range(len(answers))]


RIVALS = {"first_layers": first_layers, "fisher": fisher}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a finished study with a checkpoint and compact models")
    parser.add_argument("languages", nargs="+")
    parser.add_argument("--rivals", nargs="+", choices=RIVALS, default=list(RIVALS))
    parser.add_argument("--task", default="token_classification")
    parser.add_argument("--flops", type=float, default=0.25)
    parser.add_argument("--output", type=Path, default=Path("benchmarks/output"))
    given = parser.parse_args()
    game_for = GameMaker(given.results / "checkpoint", given.task, "fp32", Compute(device="cpu"))
    for language in given.languages:
        dev, test = (
            game_for(Examples.load(given.results / f"examples/{split}/{language}.parquet"), Encoding(task=given.task))
            for split in ("dev", "test")
        )
        (compact,) = Outcomes.load(given.results / f"choices/outcomes/compact/{language}.parquet").predicted.values()
        for rival in given.rivals:
            # The rival is the baseline, so `delta` is the compact model's lead.
            predicted = {UNPRUNED: RIVALS[rival](dev, test, given.flops), Condition("compact", "", 0): compact}
            pair = Outcomes(language, test.corpus.labels, test.groups, test.gold, predicted, {})
            table = summarise([pair], "accuracy", Bootstrap(), seed=0).assign(rival=rival)
            write_table(given.output / f"rivals-{rival}-{language}.tsv", table)
            print(
                table[["language", "rival", "baseline", "score", "delta", "ci_low", "ci_high"]].to_string(index=False),
                flush=True,
            )


if __name__ == "__main__":
    main()
