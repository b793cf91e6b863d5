"""The served file: writing it, and running and timing it as its users will."""

import logging
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel

from headprune.artifacts.examples import Example
from headprune.artifacts.served_folder import MODEL_FILE
from headprune.models.corpus import Corpus, Positions
from headprune.models.hooks import private_copy

_MOST_ROWS_IN_8_BITS = 32_000
_TIMED_BATCH, _TIMED_BATCHES, _TIMED_ROUNDS = 16, 2, 3


def write_onnx(model: PreTrainedModel, inputs: list[str], path: Path) -> None:
    """Exports the model for any batch size and length, in fp32. Past 2 GB, its weights get another file."""
    own = private_copy(model).cpu().float().eval()
    own.set_attn_implementation("eager")
    own.set_input_embeddings(_Embeddings(own.get_input_embeddings().weight.data))
    sample = tuple(torch.ones(2, 5, dtype=torch.long) for _ in inputs)
    for name in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Logits(own, inputs).eval(),
            (sample,),
            input_names=inputs,
            output_names=["logits"],
            dynamic_shapes=(tuple({0: "examples", 1: "tokens"} for _ in inputs),),
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        # Its stack trace names the folders of the machine that exported it.
        node.metadata_props.clear()
        # ONNX Runtime would fuse an Add with the normalisation after it, into a CPU kernel that is far slower.
        if node.op_type == "Add" and any(each.op_type == "LayerNormalization" for each in node.successors()):
            node.op_type = "Sum"
    program.save(path, external_data=False)


def quantise(source: Path, target: Path, pack_embeddings: bool = False) -> None:
    """Writes an exported model in int8. With `pack_embeddings`, a large table of them takes 4 bits a number."""
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(source)
    graph = model.graph
    del graph.value_info[:]
    tables = {each.name: each for each in graph.initializer}
    place, lookup = next(
        (place, node)
        for place, node in enumerate(graph.node)
        if node.op_type == "Gather" and node.input[0] in tables and node.input[1] == "input_ids"
    )
    table = numpy_helper.to_array(tables[lookup.input[0]]).astype(np.float32)
    is_packed = pack_embeddings and len(table) > _MOST_ROWS_IN_8_BITS and table.shape[1] % 2 == 0
    stored, scales = _in_4_bits(table) if is_packed else _in_8_bits(table)
    tables[lookup.input[0]].CopyFrom(numpy_helper.from_array(stored, lookup.input[0]))
    constants = {"row_scales": scales} | ({"sixteen": np.float32(16), "middle": np.float32(7.5)} if is_packed else {})
    graph.initializer.extend(numpy_helper.from_array(np.array(each), name) for name, each in constants.items())
    embedded, lookup.output[0] = lookup.output[0], "row_bytes"
    nodes = [helper.make_node("Cast", ["row_bytes"], ["packed" if is_packed else "rows"], to=onnx.TensorProto.FLOAT)]
    if is_packed:
        nodes += [
            helper.make_node("Div", ["packed", "sixteen"], ["sixteenths"]),
            helper.make_node("Floor", ["sixteenths"], ["high"]),
            helper.make_node("Mul", ["high", "sixteen"], ["whole"]),
            helper.make_node("Sub", ["packed", "whole"], ["low"]),
            helper.make_node("Concat", ["high", "low"], ["levels"], axis=-1),
            helper.make_node("Sub", ["levels", "middle"], ["rows"]),
        ]
    nodes.append(helper.make_node("Gather", ["row_scales", "input_ids"], ["scales"]))
    nodes.append(helper.make_node("Mul", ["rows", "scales"], [embedded]))
    for node in reversed(nodes):
        graph.node.insert(place + 1, node)
    # The quantiser advises a step of its own that is not needed here.
    with _quiet_root_logger():
        # Without VNNI, products of 8-bit weights saturate. Seven bits give the same answers on every CPU.
        quantize_dynamic(model, target, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)


def _in_8_bits(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows as bytes, and each one's scale."""
    scales = np.abs(table).max(1, keepdims=True).clip(1e-12) / 127
    return (table / scales).round().astype(np.int8), scales


def _in_4_bits(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's first half in its bytes' high bits and its second in the low ones, and its best scale."""
    largest = np.abs(table).max(1, keepdims=True).clip(1e-12) / 7.5

    def levels(scales: np.ndarray) -> np.ndarray:
        return (table / scales + 7.5).round().clip(0, 15)

    # Clipping a row's few largest numbers leaves finer steps for the rest.
    shares = np.array([1, 0.85, 0.7, 0.55], np.float32)
    errors = [np.square((levels(largest * share) - 7.5) * largest * share - table).sum(1) for share in shares]
    scales = largest * shares[np.argmin(errors, axis=0), None]
    high, low = np.split(levels(scales).astype(np.uint8), 2, axis=1)
    return high * 16 + low, scales


@contextmanager
def _quiet_root_logger() -> Iterator[None]:
    root, handler = logging.getLogger(), logging.NullHandler()
    level = root.level
    root.addHandler(handler)
    root.setLevel(logging.ERROR)
    try:
        yield
    finally:
        root.removeHandler(handler)
        root.setLevel(level)


class _Logits(nn.Module):
    def __init__(self, model: PreTrainedModel, names: list[str]) -> None:
        super().__init__()
        self.model, self._names = model, names

    def forward(self, inputs: tuple[Tensor, ...]) -> Tensor:
        return self.model(**dict(zip(self._names, inputs, strict=True))).logits


class _Embeddings(nn.Module):
    """In 16 bits where that loses nothing, as for XLM-R's."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.weight = nn.Parameter(table.half() if torch.equal(table.half().float(), table) else table, False)

    def forward(self, ids: Tensor) -> Tensor:
        return functional.embedding(ids, self.weight).float()


class Served:
    """A folder's model.onnx, or such a file's content, in ONNX Runtime on one thread of the CPU."""

    def __init__(self, source: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        file = source / MODEL_FILE if isinstance(source, Path) else source
        self._session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        self._names = [each.name for each in self._session.get_inputs()]

    def logits(self, inputs: Any) -> np.ndarray:
        """From a mapping that holds at least the file's inputs, each [examples, tokens]."""
        return self._session.run(["logits"], {name: np.asarray(inputs[name]) for name in self._names})[0]

    def answers(self, corpus: Corpus) -> list[np.ndarray]:
        """Each example's label ids. The corpus must be encoded by the folder's own tokenizer."""

        def read(rows: np.ndarray, positions: Positions) -> Tensor:
            return positions.read(torch.from_numpy(self.logits(corpus.padded(rows, torch.device("cpu")))))

        # One at a time, since int8 scales its inputs by the whole batch.
        return corpus.answers(read, batch_tokens=1)


def typical_batches(corpus: Corpus) -> list[np.ndarray]:
    """The rows of a few batches of 16 examples, of about the median length."""
    by_length = np.argsort(corpus.lengths, kind="stable")
    count = min(len(by_length), _TIMED_BATCH * _TIMED_BATCHES)
    rows = by_length[(len(by_length) - count) // 2 :][:count]
    return [rows[start : start + _TIMED_BATCH] for start in range(0, count, _TIMED_BATCH)]


def inputs_of(tokenizer: Any, batches: Sequence[Sequence[Example]], per_token: bool) -> list[Any]:
    """Each batch of examples as a server would tokenise it."""
    options = {"is_split_into_words": per_token, "padding": True, "truncation": True, "return_tensors": "np"}
    if per_token:
        return [tokenizer([list(example.texts) for example in batch], **options) for batch in batches]
    texts = [[each.texts if len(each.texts) == 2 else each.texts[0] for each in batch] for batch in batches]
    return [tokenizer(batch, **options) for batch in texts]


def seconds_per_example(runs: Sequence[tuple[Served, Sequence[Any]]]) -> np.ndarray:
    """For each model with its batches of inputs.

    They take turns, the best round counts, and the clock is the CPU's, so other jobs disturb the ratio little.
    """
    seconds = np.empty((_TIMED_ROUNDS, len(runs[0][1]), len(runs)))
    for turn, batch, run in np.ndindex(seconds.shape):
        model, batches = runs[run]
        started = time.thread_time()
        model.logits(batches[batch])
        seconds[turn, batch, run] = time.thread_time() - started
    return seconds.min(0).sum(0) / sum(len(batch["input_ids"]) for batch in runs[0][1])


def served_bytes(folder: Path) -> int:
    """The size of what a server loads: the ONNX file with any weights beside it, and the tokenizer."""
    return sum(path.stat().st_size for pattern in (f"{MODEL_FILE}*", "tokenizer.json") for path in folder.glob(pattern))
