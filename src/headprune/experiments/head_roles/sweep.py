"""Tables of an L0 sweep. A run is a mask, and the outcomes of its model under it."""

from dataclasses import replace

import pandas as pd

from headprune.artifacts.masks import Mask
from headprune.artifacts.outcomes import UNPRUNED, Condition, Outcomes
from headprune.config.blocks import Bootstrap
from headprune.evaluation.significance import summarise
from headprune.experiments.head_roles.roles import ROLES
from headprune.tasks.metrics import METRICS

Runs = list[tuple[Mask, Outcomes]]


def sweep_table(runs: Runs, roles: pd.DataFrame | None, metric: str, settings: Bootstrap, seed: int) -> pd.DataFrame:
    """In points. Each row is compared with its language's lambda 0. Roles are those of the model before training."""
    yardsticks = {outcomes.language: outcomes for mask, outcomes in runs if mask.about["lambda"] == 0}
    rows = []
    for mask, outcomes in runs:
        base = yardsticks[outcomes.language]
        pair = replace(
            base, predicted={**base.predicted, Condition("l0", "", mask.pruned): outcomes.predicted[UNPRUNED]}
        )
        (found,) = summarise([pair], metric, settings, seed).to_dict("records")
        heads = _heads(mask)
        kept = heads.groupby("stack", sort=False)["kept"].sum()
        scale = METRICS[metric].scale
        row = {"lambda": mask.about["lambda"], "heads_kept": kept["encoder"], metric: scale * found["score"]}
        row |= {name: scale * found[name] for name in ("delta", "ci_low", "ci_high")}
        row |= {name: found[name] for name in ("p_value", "p_sacrebleu", "language") if name in found}
        row |= {f"{stack}_kept": count for stack, count in kept.drop("encoder").items()}
        if roles is not None:
            heads = heads.merge(roles)
            for role in ROLES:
                holders = heads[heads["roles"].str.contains(role)]
                row |= {f"{role}_kept": holders["kept"].sum(), f"{role}_heads": len(holders)}
        rows.append(row)
    return pd.DataFrame(rows)


def kept_by_layer(runs: Runs) -> pd.DataFrame:
    """How many heads each run keeps in each layer of each stack."""
    heads = pd.concat(
        _heads(mask).assign(**{"language": outcomes.language, "lambda": mask.about["lambda"]})
        for mask, outcomes in runs
    )
    return heads.groupby(["language", "lambda", "stack", "layer"], sort=False)["kept"].sum().reset_index()


def _heads(mask: Mask) -> pd.DataFrame:
    return mask.model.layout.addresses().assign(kept=mask.gates.ravel() > 0)
