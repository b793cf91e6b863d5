"""What happens on machines with GPUs, as far as stand-ins for torch's CUDA calls can show it."""

import logging
import re
import sys
import threading
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
import tiny
import tiny_text
import torch
import yaml
from packaging.requirements import Requirement
from snakemake.iocontainers import InputFiles
from studies import ROOT
from torch.profiler import profile

from headprune.config.blocks import Compute
from headprune.engines import loading
from headprune.engines.model_game import _loss
from headprune.errors import InputError
from headprune.models import devices
from headprune.models.batching import token_budget
from headprune.models.corpus import Positions
from headprune.workflow.commands import memory_mb

pick_devices = devices.pick_devices.__wrapped__


@pytest.fixture
def three_gpus(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.gettempdir", lambda: str(tmp_path))
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(
        torch.cuda, "get_device_properties", lambda index: SimpleNamespace(uuid=index, total_memory=80e9)
    )
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (7, 9))
    yield
    torch.backends.cuda.enable_cudnn_sdp(True)


def test_a_model_job_logs_its_device_and_precision(tmp_path, caplog):
    with caplog.at_level(logging.INFO, "headprune"):
        loading.GameMaker(tiny.save(tiny.model(), tmp_path), tiny.TAGGING, "bf16", Compute(device="cpu"))
    assert "cpu in bfloat16" in caplog.text


def test_a_gpu_that_torch_cannot_see_is_reported_with_the_cure(monkeypatch, tmp_path, caplog):
    monkeypatch.setattr(devices, "_NVIDIA_DEVICE", tmp_path)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    pick_devices("cpu")
    assert not caplog.text
    pick_devices("auto")
    assert "Update the driver" in caplog.text
    with pytest.raises(InputError, match="Update the driver"):
        pick_devices("cuda")


def test_a_gpu_without_kernels_is_refused_with_the_cure(three_gpus, monkeypatch):
    monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=RuntimeError("no kernel image is available")))
    with pytest.raises(InputError, match=r"no kernel image.*Install the build of torch") as caught:
        pick_devices("auto")
    assert re.findall(r"of torch (\S+)", str(caught.value))[0] in admitted_torch("pyproject.toml", sys.platform)


def admitted_torch(file, platform):
    """The versions that a file of requirements allows on this platform."""
    lines = re.findall(r'^[ "-]*(torch[<>=][^"\n]*)', (ROOT / file).read_text(), re.MULTILINE)
    (needed,) = [each for each in map(Requirement, lines) if each.marker.evaluate({"sys_platform": platform})]
    return needed.specifier


@pytest.mark.parametrize("file", ["pyproject.toml", "envs/constraints.txt", "envs/headprune.yaml"])
def test_a_mac_gets_a_torch_that_is_right_on_mps(file):
    assert list(admitted_torch(file, "darwin").filter(["2.13.0", "2.14.1"])) == ["2.14.1"]


def test_a_device_map_gets_only_the_gpus_that_its_job_holds(three_gpus, monkeypatch):
    monkeypatch.setattr(devices, "_check_kernels", lambda _: None)
    (first,), others = pick_devices("auto", 1), pick_devices("auto", 2)
    assert loading._placement((first,), None) == {"device_map": {"": torch.device("cuda", 0)}}
    assert loading._placement(others, "auto") == {"device_map": "auto", "max_memory": {1: 7, 2: 7}}
    assert len(pick_devices("auto", loading._gpus_to_hold(Compute(device_map="auto")))) == 3
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_a_job_that_snakemake_does_not_count_waits_for_a_free_gpu(tmp_path):
    held, claimed = devices.FileLock(tmp_path / "headprune-only-0.lock"), []
    with held:
        waiting = threading.Thread(target=lambda: claimed.extend(devices.claim_devices(["only"], tmp_path, 1, False)))
        waiting.start()
        waiting.join(0.2)
        assert claimed == []
    waiting.join()
    assert claimed == [0]


def test_a_large_model_generates_in_larger_batches_than_it_takes_gradients_in(three_gpus):
    model = tiny_text.model("llama")
    model.config.hidden_size, model.config.vocab_size = 65_536, 256_000
    with mock.patch.object(type(model), "device", torch.device("cuda", 0)):
        assert token_budget(model, writes=True) > 2 * token_budget(model)


def test_the_loss_takes_memory_in_proportion_to_the_words():
    owners, gold = torch.arange(8192) // 4 * 2, torch.zeros(8192, dtype=torch.long)
    with profile(profile_memory=True) as measured:
        terms = _loss(torch.zeros(8192, 3), Positions(owners, owners, gold))
    assert max(event.cpu_memory_usage for event in measured.events()) < 1e6
    np.testing.assert_allclose(terms, np.log(3) / 4, rtol=1e-6)


def test_a_cluster_job_asks_for_memory_by_its_models_size(tmp_path):
    with (tmp_path / "model.safetensors").open("wb") as sparse:
        sparse.truncate(16 * 10**9)
    needed = memory_mb(8000, copies=3)
    assert needed(None, InputFiles(fromdict={"checkpoint": str(tmp_path)}), attempt=2) == 2 * 52_000
    assert needed(None, InputFiles(fromdict={"checkpoint": str(tmp_path / "not yet")}), attempt=1) == 8000


def test_the_bare_command_avoids_the_x86_solver():
    assert yaml.safe_load((ROOT / "profiles/default/config.yaml").read_text())["scheduler"] == "greedy"
