"""Compact models: narrower layers, trained while they are pruned, and the folder that serves them."""
