"""Content fingerprints and the stages' numbers, which tell whether stored work still belongs to its inputs."""

import json
from pathlib import Path
from typing import Any

import xxhash
from pydantic_core import to_jsonable_python

ALGORITHMS = {
    "model": 2,
    "data": 3,
    "finetune": 1,
    "scores": 5,
    "masks": 5,
    "options": 5,
    "evaluation": 4,
    "export": 2,
    "statistics": 4,
    "analyses": 1,
    "report": 6,
}
# Stored marginals are filed under this number, and outlive a rerun of their job. Raise it only if a measurement on the
# same weights and tokens changes.
MARGINALS = 2
MODEL_SUFFIXES = {".json", ".safetensors", ".bin", ".model", ".spm", ".txt", ".jinja", ".codes"}
# Where a fetched model keeps its adapter. Beside the weights, Transformers would load it unmerged.
ADAPTER = "adapter"


def canonical_json(value: Any) -> str:
    """The same text for equal values, whatever the order of their keys."""
    return json.dumps(to_jsonable_python(value), sort_keys=True, separators=(",", ":"))


def fingerprint(*values: Any) -> str:
    return xxhash.xxh3_64_hexdigest(canonical_json(values).encode())


def file_fingerprint(path: Path) -> str:
    digest = xxhash.xxh3_64()
    with path.open("rb") as handle:
        while block := handle.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def model_files(folder: Path) -> list[Path]:
    """The files that may decide what a checkpoint computes."""
    files = [path for path in sorted(folder.iterdir()) if path.is_file() and path.suffix in MODEL_SUFFIXES]
    has_safetensors = any(folder.glob("model*.safetensors"))
    return [path for path in files if not (has_safetensors and path.suffix == ".bin" and path.stem != "adapter_model")]


def model_fingerprint(folder: Path) -> str:
    """Of a folder that headprune fetched or wrote."""
    files = model_files(folder) + (model_files(folder / ADAPTER) if (folder / ADAPTER).is_dir() else [])
    return fingerprint({str(path.relative_to(folder)): file_fingerprint(path) for path in files})
