"""Voita et al.'s experiments: head roles, and the sweep of learned gates."""
