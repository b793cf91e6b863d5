"""Runs a local run's jobs in forks of one process, which has imported the libraries and loaded the tokenizer.

That spares each job several seconds. A job still starts as a process of its own, which hands itself over and waits.
"""

import gc
import importlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path

ADDRESS = "HEADPRUNE_JOB_SERVER"
_MODULES = (
    "headprune.engines.loading",
    "headprune.report.charts",
    "headprune.report.page",
    "matplotlib.backends.backend_pdf",
    "matplotlib.backends.backend_svg",
    "onnxscript.optimizer",
    "pyarrow.dataset",
    "torch.onnx._internal.exporter._core",
    "transformers.models.bert.modeling_bert",
)
# Threads do not survive a fork, so the server must start none. Each job then sets its own number.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_TAKEN = b"+"
# A server ends when its standard input closes, so its handle must last as long as this process.
_servers: list[subprocess.Popen[bytes]] = []


def start_server() -> None:
    """For the jobs that this process starts from now on. Forking is only safe on Linux."""
    if sys.platform != "linux" or ADDRESS in os.environ:
        return
    # Only its owner can enter this folder.
    folder = tempfile.mkdtemp(prefix="headprune-")
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(f"{folder}/jobs")
        except OSError:
            # The path is too long for a socket.
            shutil.rmtree(folder)
            return
        listener.listen(socket.SOMAXCONN)
        command = [sys.executable, "-P", "-m", __name__, str(listener.fileno())]
        environment = os.environ | _ONE_THREAD
        _servers.append(subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, pass_fds=[listener.fileno()]))
    os.environ[ADDRESS] = f"{folder}/jobs"


def hand_over(arguments: list[str]) -> int | None:
    """Lets the server run this process's job, and returns its exit status. None if no server takes it."""
    if ADDRESS not in os.environ:
        return None
    with socket.socket(socket.AF_UNIX) as server:
        try:
            server.connect(os.environ[ADDRESS])
            socket.send_fds(server, [b"."], [0, 1, 2])
            server.sendall(json.dumps([str(Path.cwd()), dict(os.environ), arguments]).encode() + b"\n")
            if server.recv(1) != _TAKEN:
                return None
        except OSError:
            return None
        # Ctrl+C reaches the fork too, which needs a moment to save its state.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        if status := server.recv(1):
            return status[0]
    print("headprune: the job was killed, most likely for lack of memory. Run again with fewer cores.", file=sys.stderr)
    return 1


def _serve(listener: socket.socket) -> None:
    from headprune.workflow.launch import from_argument, quieten_libraries

    quieten_libraries()
    gc.disable()
    import torch

    # CUDA cannot be used after a fork.
    if torch.cuda.is_available():
        return
    for name in _MODULES:
        importlib.import_module(name)
    from transformers.conversion_mapping import get_checkpoint_conversion_mapping

    from headprune.models.checkpoints import preload_tokenizer

    # Transformers compiles a thousand patterns when it loads its first model.
    get_checkpoint_conversion_mapping("bert")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        client, _ = listener.accept()
        streams: list[int] = []
        with client, suppress(OSError, ValueError):
            _, streams, _, _ = socket.recv_fds(client, 1, 3)
            with client.makefile("rb") as request:
                folder, environment, arguments = json.loads(request.readline())
            os.chdir(folder)
            files = from_argument(arguments[2])
            for name in {"checkpoint", "whole"} & files.keys():
                # The job itself reports a fault.
                with suppress(Exception):
                    preload_tokenizer(files[name])
            gc.freeze()
            if os.fork() == 0:
                listener.close()
                _become_job(client, streams, environment, arguments)
        for stream in streams:
            os.close(stream)


def _become_job(client: socket.socket, streams: list[int], environment: dict[str, str], arguments: list[str]) -> None:
    """Runs the job with its client's streams and environment, and ends this process."""
    import torch

    from headprune.workflow.launch import launch

    def end_with_client() -> None:
        with suppress(OSError):
            client.recv(1)
        os._exit(1)

    status = 1
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        os.environ.clear()
        os.environ.update(environment)
        tempfile.tempdir = None
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        torch.set_num_threads(int(environment["OMP_NUM_THREADS"]))
        threading.Thread(target=end_with_client, daemon=True).start()
        client.sendall(_TAKEN)
        status = launch(arguments)
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            sys.stdout.flush()
            client.sendall(bytes([status]))
        os._exit(status)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with socket.socket(fileno=int(sys.argv[1])) as inherited:
        try:
            _serve(inherited)
        finally:
            shutil.rmtree(Path(inherited.getsockname()).parent)
