"""Snakemake does not notice edits to this package. When a stage's results change, raise its number."""

ALGORITHMS = {
    "model": 1,
    "data": 2,
    "finetune": 1,
    "scores": 3,
    "masks": 2,
    "options": 2,
    "evaluation": 3,
    "export": 1,
    "statistics": 2,
    "analyses": 1,
    "report": 4,
}
# Stored marginals are filed under this number, and outlive a rerun of their job. Raise it only if a measurement on the
# same weights and tokens changes.
MARGINALS = 2
