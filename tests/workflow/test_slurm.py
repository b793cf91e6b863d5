"""A study on a real one-node SLURM on loopback. Opt-in: see CONTRIBUTING.md."""

import os
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import ROOT, Study

pytestmark = pytest.mark.skipif(
    not os.environ.get("HEADPRUNE_TEST_SLURM"), reason="set HEADPRUNE_TEST_SLURM=1 to start a SLURM cluster"
)

CONFIG = """
ClusterName=headprune
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
JobCompType=jobcomp/filetxt
JobCompLoc={folder}/jobs.txt
SelectType=select/cons_tres
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SchedulerParameters=batch_sched_delay=0
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000 Gres=gpu:2
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the cluster did not start"
        time.sleep(0.3)


@pytest.fixture
def cluster():
    """The environment that reaches the cluster, and its folder."""
    with ExitStack() as stack:
        # Not under pytest's folder: munged wants a short path that everyone can enter.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        host = socket.gethostname().partition(".")[0]
        (folder / "slurm.conf").write_text(
            CONFIG.format(host=host, folder=folder, controller_port=free_port(), node_port=free_port())
        )
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
        for name in ("gpu0", "gpu1"):
            os.mknod(folder / name, stat.S_IFCHR | 0o600, Path(os.devnull).stat().st_rdev)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(256))
        # The job-step plugin drops SLURM_CONF, so srun gets it back from a wrapper.
        (folder / "srun").write_text(f'#!/bin/sh -e\nSLURM_CONF={folder}/slurm.conf {shutil.which("srun")} "$@"\n')
        (folder / "srun").chmod(0o755)
        env = {
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PATH": f"{folder}:{Path(sys.executable).parent}:{os.environ['PATH']}:/usr/sbin",
        }

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command, env=os.environ | env))
            stack.callback(daemon.terminate)

        start(
            "munged",
            "--foreground",
            *(f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")),
            f"--socket={folder}/munge.socket",
        )
        wait_for((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D", "-N", host)
        wait_for(
            lambda: (
                b"idle\n"
                in subprocess.run(["sinfo", "-h", "-o", "%T"], env=os.environ | env, capture_output=True).stdout
            )
        )
        yield env, folder
        subprocess.run(["scancel", "--partition=main"], env=os.environ | env, check=True)


def test_shards_run_offline_on_slurm_with_retries_and_match_a_local_run(cluster, tmp_path):
    env, folder = cluster
    target = "results/tiny/scores/shapley/en.parquet"
    local = Study.create(tmp_path / "local", languages=["en"])
    local.run(target)
    study = Study.create(tmp_path / "cluster", languages=["en"], shapley={"shards": 2})
    # The second job, the screen, fails after its work, as if preempted at the last moment. Its state is set aside.
    preempt = f'[ "$SLURM_JOB_ID" != 2 ] || {{ cp {study.results}/state/*.npz {folder}/before.npz; exit 1; }}\n'
    (folder / "srun").write_text((folder / "srun").read_text() + preempt)
    options = ["--profile", str(ROOT / "profiles/slurm"), "--slurm-status-command", "squeue", "--slurm-no-account"]
    options += ["--slurm-init-seconds-before-status-checks", "3", "--seconds-between-status-checks", "2"]
    output = study.run(target, *options, env=env | {"HF_HUB_OFFLINE": "1"})
    pd.testing.assert_frame_equal(
        pd.read_parquet(study.folder / target), pd.read_parquet(local.folder / target), check_exact=True
    )
    jobs = (folder / "jobs.txt").read_text().splitlines()
    # The model's description, the screen twice, two shards and their merge. Fetching stayed off the cluster.
    assert sorted("JobState=COMPLETED" in job for job in jobs) == [False] + [True] * 5
    assert "localrule fetch_model" in output
    assert all(part in output for part in ("mem_mb=8000", "mem_mb=16000", "gpu=1"))
    assert sum("TimeLimit=120" in job for job in jobs) == 4
    # A run that measures anything adds an entry for its cost.
    assert np.load(study.results / "shards/en/screen.npz").files == np.load(folder / "before.npz").files
