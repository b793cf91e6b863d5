"""Held and Yang's analyses: how heads compare between languages, and where they look."""
