PYTHON ?= python3
BIN := .venv/bin
# The folder with train-en.tsv and dev-zh.tsv, for `make bench`.
UDPOS ?= ../shared/data/udpos
# XLM-R base, tuned for tagging. `make bench` trains it when it is missing.
CHECKPOINT ?= results/udpos/checkpoint

.PHONY: run test quick install lint bench docs

run: install
	$(BIN)/snakemake --cores 8 --resources gpu=1

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile

quick: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

install: .venv/.installed

.venv/.installed: pyproject.toml envs/constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint envs/constraints.txt --editable '.[dev]'
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: install | $(CHECKPOINT)
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[bench]'
	$(BIN)/python benchmarks/speed.py '$(CHECKPOINT)' '$(UDPOS)/dev-zh.tsv'

results/udpos/checkpoint:
	$(BIN)/headprune run examples/udpos.yaml $@ --config 'data={folder: "$(UDPOS)"}' 'languages=[zh]'

docs: install
	$(BIN)/python -m headprune.study.reference > docs/configuration.md
	$(BIN)/snakemake results/demo/summary.tsv --rulegraph | dot -Tsvg -Grankdir=LR > docs/rulegraph.svg
