"""Chooses the device, the number format and the thread count."""

import ctypes
import itertools
import os
import platform
import tempfile
from functools import cache
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from headprune.config.options import Precision
from headprune.errors import InputError

_held_locks: list[FileLock] = []


def _limit_threads() -> None:
    """`--cores 8` on two cores would otherwise start eight threads that fight each other."""
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    torch.set_num_threads(max(1, min(torch.get_num_threads(), usable)))


def _keep_freed_memory() -> None:
    """glibc returns each large tensor to the kernel, and the next one pays for its pages again: a tenth of the time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 1 << 30)
        libc.mallopt(mmap_threshold, 32 << 20)


@cache
def pick_device(name: str = "auto") -> torch.device:
    """Also tunes this process for the work, and claims a GPU for as long as it lives."""
    _limit_threads()
    _keep_freed_memory()
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, present in available.items() if present)
    if not available[name.partition(":")[0]]:
        raise InputError(f"compute.device is '{name}', which torch cannot use on this machine. Set it to auto.")
    if name != "cuda":
        return torch.device(name)
    ids = [str(torch.cuda.get_device_properties(index).uuid) for index in range(torch.cuda.device_count())]
    return torch.device("cuda", claim_device(ids, Path(tempfile.gettempdir())))


def claim_device(ids: list[str], folder: Path) -> int:
    """Hold the least used device until this process ends: Snakemake counts GPUs but does not hand them out."""
    for tenant in itertools.count():
        for index, device_id in enumerate(ids):
            lock = FileLock(folder / f"headprune-{device_id}-{tenant}.lock", mode=0o666)
            try:
                lock.acquire(blocking=False)
            except (Timeout, PermissionError):
                if tenant > 64:
                    return index
                continue
            _held_locks.append(lock)
            return index
    raise AssertionError("unreachable")


def pick_dtype(precision: Precision, device: torch.device) -> torch.dtype:
    """`auto` is bf16 where the device is fast at it."""
    if precision == "auto":
        precision = "bf16" if _is_fast_at_bf16(device) else "fp32"
    return torch.bfloat16 if precision == "bf16" else torch.float32


def _is_fast_at_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    # Without these instructions a CPU emulates bf16, several times slower than fp32.
    return device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def is_out_of_memory(error: BaseException) -> bool:
    phrases = ("out of memory", "can't allocate memory")
    return isinstance(error, (torch.OutOfMemoryError, MemoryError)) or any(text in str(error) for text in phrases)
