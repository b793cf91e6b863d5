# The linters of `make lint`, from the environment that `make install` sets up, so their versions are the locked ones.
repos:
  - repo: local
    hooks:
      - { id: ruff, name: ruff check, entry: .venv/bin/ruff check, language: system, types: [python] }
      - { id: ruff-format, name: ruff format, entry: .venv/bin/ruff format, language: system, types: [python] }
      - { id: snakefmt, name: snakefmt, entry: .venv/bin/snakefmt, language: system, files: '^Snakefile$|\.smk$' }
      - { id: mypy, name: mypy, entry: .venv/bin/mypy, language: system, types: [python], pass_filenames: false }
      - id: layers
        name: import-linter
        entry: .venv/bin/lint-imports --no-cache
        language: system
        files: ^src/
        pass_filenames: false
