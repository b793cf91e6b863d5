"""Loading, gating, tuning and exporting Transformers models."""
