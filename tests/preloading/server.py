"""Runs workflow jobs in forks of one process that has already imported the libraries.

Importing them is nearly all the work of a job on a tiny model, and the tests start hundreds of jobs.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import socket
import socketserver
import sys
import traceback

MODULES = [
    "headprune.engines.loading",
    "headprune.report.charts",
    "headprune.report.page",
    "matplotlib.backends.backend_pdf",
    "matplotlib.backends.backend_svg",
    "onnxscript.optimizer",
    "torch.onnx._internal.exporter._core",
    "peft",
    "pyarrow.dataset",
    "scipy.stats",
    "transformers.models.bert.modeling_bert",
]


class Job(socketserver.StreamRequestHandler):
    def handle(self):
        _, streams, _, _ = socket.recv_fds(self.request, 1, 3)
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
        folder, environment, sys.argv = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.update(environment)
        atexit._clear()
        status = run_launcher()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        self.wfile.write(bytes([status]))


def run_launcher():
    try:
        runpy.run_module("headprune.workflow.launch", run_name="__main__")
    except SystemExit as stop:
        print(stop.code, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    else:
        return 0
    return 1


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


if __name__ == "__main__":
    gc.disable()
    with Server(sys.argv[1], Job) as server:
        print("listening", flush=True)
        for name in MODULES:
            importlib.import_module(name)
        # Transformers compiles a thousand patterns when it loads its first model.
        sys.modules["transformers.conversion_mapping"].get_checkpoint_conversion_mapping("bert")
        gc.freeze()
        server.serve_forever()
