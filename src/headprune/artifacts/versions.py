"""Snakemake does not notice edits to this package. When a stage's results change, raise its number."""

ALGORITHMS = {
    "data": 1,
    "finetune": 1,
    "scores": 2,
    "masks": 1,
    "options": 1,
    "evaluation": 2,
    "export": 1,
    "statistics": 1,
    "analyses": 1,
    "report": 3,
}
