"""What the Snakefile, its scripts and `headprune check` share. Parsing the Snakefile imports no torch."""
