"""Each paper's experiments, from scores, masks and attention."""
