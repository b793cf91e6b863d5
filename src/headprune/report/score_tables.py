"""The paper's Tables 2 and 3: a row per method, a column per language, with significance marks."""

import pandas as pd

from headprune.scoring.methods import METHODS
from headprune.tasks.metrics import Metric

_LATEX = str.maketrans({"_": r"\_", "+": "$^{+}$", "−": "$^{-}$"})


def score_table(summary: pd.DataFrame, alpha: float, metric: Metric) -> pd.DataFrame:
    """+ and − mark a significant gain and loss, by the unadjusted p as in the paper."""
    first = summary.drop_duplicates("language").set_index("language")
    rows = {"No pruning": (metric.scale * first["baseline"]).map("{:.1f}".format)}
    for method, part in summary.set_index("language").groupby("method", sort=False):
        marks = (
            part["delta"].map(lambda delta: "+" if metric.sign * delta > 0 else "−").where(part["p_value"] < alpha, "")
        )
        rows[METHODS[str(method)].title] = (metric.scale * part["score"]).map("{:.1f}".format) + marks
    rows["Heads closed"] = first["pruned"].astype(str)
    for method, part in summary.set_index("language").groupby("method", sort=False):
        if METHODS[str(method)].selects and method != "shapley":
            rows[f"Heads closed, {method}"] = part["pruned"].astype(str)
    table = pd.DataFrame(rows, index=first.index).T.fillna("")
    return table.rename_axis(index="method", columns=None).reset_index()


def as_latex(table: pd.DataFrame) -> str:
    """A `tabular` for the booktabs package."""
    header = " & ".join(["", *(str(name).replace("_", r"\_") for name in table.columns[1:])])
    body = [" & ".join(row).translate(_LATEX) + r" \\" for row in table.to_numpy()]
    start = r"\begin{tabular}{l" + "r" * (table.shape[1] - 1) + "}"
    return "\n".join([start, r"\toprule", header + r" \\", r"\midrule", *body, r"\bottomrule", r"\end{tabular}", ""])
