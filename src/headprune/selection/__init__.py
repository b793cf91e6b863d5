"""From head scores to masks. Only dev data takes part."""
