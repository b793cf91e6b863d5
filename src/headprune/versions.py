"""Snakemake does not notice edits to this package. Raise a stage's number when its results change, and its jobs rerun."""

ALGORITHMS = {
    "data": 1,
    "finetune": 1,
    "scores": 1,
    "masks": 1,
    "evaluation": 1,
    "statistics": 1,
    "analyses": 1,
    "report": 1,
}
