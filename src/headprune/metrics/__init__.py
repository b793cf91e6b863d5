"""Metrics as functions of per-example tallies that add up, so that any of them can be bootstrapped."""
