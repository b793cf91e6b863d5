PYTHON ?= python3
BIN := .venv/bin
# The folder with train-en.tsv, dev-zh.tsv, dev-hi.tsv and test-hi.tsv, for `make bench`.
UDPOS ?= ../shared/data/udpos
# XLM-R base, tuned for tagging. `make bench` trains it when it is missing.
CHECKPOINT ?= results/udpos/checkpoint

.PHONY: run test quick install lint bench docs lock

run: install
	$(BIN)/headprune run config.yaml

test: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

quick: install
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow"

install: .venv/.installed

.venv/.installed: pyproject.toml envs/constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo 'Installing into .venv. This takes a few minutes, once.'
	$(BIN)/pip install --quiet --constraint envs/constraints.txt --editable '.[dev]'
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
	$(BIN)/python benchmarks/study.py '$(CHECKPOINT)' '$(UDPOS)'

results/udpos/checkpoint:
	$(BIN)/headprune run examples/udpos.yaml $@ --config 'data={folder: "$(UDPOS)"}' 'languages=[zh]'

docs: install
	$(BIN)/python -m headprune.config.reference docs
	$(BIN)/snakemake results/demo/summary.tsv --rulegraph | dot -Tsvg -Grankdir=LR > docs/rulegraph.svg

# Pins the newest versions that pyproject.toml allows.
lock: install
	$(BIN)/python envs/lock.py
