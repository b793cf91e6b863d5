"""Chooses the device, the number format and the thread count."""

import ctypes
import itertools
import logging
import os
import platform
import tempfile
import time
from functools import cache
from pathlib import Path

import torch
from filelock import FileLock, Timeout

from headprune.config.blocks import Compute, Precision
from headprune.errors import InputError

_NVIDIA_DEVICE = Path("/dev/nvidia0")
# The newest release, which that site offers first, may be one that headprune does not admit.
_OTHER_TORCH = (
    f"Install the build of torch {torch.__version__.partition('+')[0]} for your GPU and driver, from "
    "pytorch.org/get-started/previous-versions."
)
_MOST_TENANTS = 64
_held_locks: list[FileLock] = []

log = logging.getLogger(__name__)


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
def pick_devices(name: str = "auto", gpus: int | None = 1, may_share: bool = True) -> tuple[torch.device, ...]:
    """Also tunes this process for the work, and claims so many GPUs, or all, for as long as it lives.

    A job that Snakemake does not count may not share one, and waits here until it is free.
    """
    _limit_threads()
    _keep_freed_memory()
    available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    hidden = None if available["cuda"] else _hidden_gpu()
    if name == "auto":
        name = next(kind for kind, present in available.items() if present)
        if hidden:
            log.warning(
                "Warning: %s Until then the CPU does the work; compute.device: cpu says that you mean it.", hidden
            )
    if not available[name.partition(":")[0]]:
        cure = hidden if hidden and name != "mps" else "Set it to auto."
        raise InputError(f"compute.device is '{name}', which torch cannot use on this machine. {cure}")
    if not name.startswith("cuda"):
        return (torch.device(name),)
    # cuDNN plans attention anew for each shape, which takes half a second, and our batches have many shapes.
    torch.backends.cuda.enable_cudnn_sdp(False)
    devices = [torch.device(name)]
    if name == "cuda":
        ids = [str(torch.cuda.get_device_properties(index).uuid) for index in range(torch.cuda.device_count())]
        claimed = claim_devices(ids, Path(tempfile.gettempdir()), gpus or len(ids), may_share)
        devices = [torch.device("cuda", index) for index in claimed]
    for device in devices:
        _check_kernels(device)
    return tuple(devices)


def pick_device(compute: Compute) -> torch.device:
    """For a job that holds its model on one device."""
    return pick_devices(compute.device, 1, may_share=compute.gpus > 0)[0]


def _hidden_gpu() -> str | None:
    """The cause and the cure, if this machine has an NVIDIA GPU that torch does not see, and nobody hid it."""
    if not _NVIDIA_DEVICE.exists() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    if not torch.version.cuda:
        return f"This machine has an NVIDIA GPU, but this torch is built without CUDA. {_OTHER_TORCH}"
    return (
        f"This machine has an NVIDIA GPU that torch cannot see, most likely because the driver is older than its CUDA "
        f"{torch.version.cuda}. Update the driver, or else: {_OTHER_TORCH}"
    )


def _check_kernels(device: torch.device) -> None:
    """A build without kernels for an older GPU still reports it as available."""
    try:
        torch.ones(1, device=device).add(1).item()
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
        raise InputError(
            f"This torch (CUDA {torch.version.cuda}) cannot run on {device} ({str(error).splitlines()[0]}). "
            f"{_OTHER_TORCH} Or set compute.device: cpu."
        ) from error


def claim_devices(ids: list[str], folder: Path, count: int, may_share: bool = True) -> list[int]:
    """Hold the least used devices until this process ends: Snakemake counts GPUs but does not hand them out."""
    claimed: list[int] = []
    for attempt in itertools.count():
        for index, device_id in enumerate(ids):
            lock = FileLock(folder / f"headprune-{device_id}-{attempt if may_share else 0}.lock", mode=0o666)
            if index not in claimed and (_takes(lock) or (may_share and attempt > _MOST_TENANTS)):
                claimed.append(index)
            if len(claimed) == min(count, len(ids)):
                return claimed
            # Two jobs that each wait for all devices must not end up with half of them each.
            if not may_share and count >= len(ids) and index not in claimed:
                break
        if not may_share:
            if not attempt:
                log.info("Waiting for a free GPU.")
            time.sleep(1)
    raise AssertionError("unreachable")


def _takes(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except (Timeout, PermissionError):
        return False
    _held_locks.append(lock)
    return True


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
