"""The table of methods, and the one way to run any of them."""
