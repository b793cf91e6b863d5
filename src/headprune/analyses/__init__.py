"""Further analyses and experiments, from scores, masks and attention."""
