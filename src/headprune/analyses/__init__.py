"""The paper's further analyses, from scores, masks and attention."""
