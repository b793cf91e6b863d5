"""With this folder on PYTHONPATH, a workflow job hands itself to server.py as soon as Python starts."""

import json
import os
import socket
import sys

LAUNCHER = "headprune.workflow.launch"

if LAUNCHER in sys.orig_argv:
    job = [os.getcwd(), dict(os.environ), sys.orig_argv[sys.orig_argv.index(LAUNCHER) :]]  # noqa: PTH109
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ["HEADPRUNE_TEST_SERVER"])
        socket.send_fds(server, [b"."], [0, 1, 2])
        server.sendall(json.dumps(job).encode() + b"\n")
        status = server.recv(1)
    os._exit(status[0] if status else 1)
