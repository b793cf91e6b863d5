# Snakemake reads this by itself. A job's settings and its stage's number say when its results are out of date,
# so a command that a new release words differently is no reason to run it again.
rerun-triggers: [mtime, params, input, software-env]
# The default scheduler calls an x86 solver, which fails on Apple Silicon.
scheduler: greedy
