"""Games: a model bound to examples. Gates go in and per-example outcomes come out."""
