"""Snakemake does not notice edits to this package. When a stage's results change, raise its number."""

ALGORITHMS = {
    "model": 2,
    "data": 3,
    "finetune": 1,
    "scores": 4,
    "masks": 3,
    "options": 3,
    "evaluation": 4,
    "export": 2,
    "statistics": 3,
    "analyses": 1,
    "report": 5,
}
# Stored marginals are filed under this number, and outlive a rerun of their job. Raise it only if a measurement on the
# same weights and tokens changes.
MARGINALS = 2
