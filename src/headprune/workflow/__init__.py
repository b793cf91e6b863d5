"""What the Snakefile and its scripts share. Nothing here imports torch."""
