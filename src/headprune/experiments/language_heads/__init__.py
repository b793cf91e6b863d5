"""Liu et al.'s experiments on the language heads of a decoder (LAHIS)."""
