"""Starts a rule's script. Collecting garbage while torch and Transformers load would cost a third of the start-up."""

import gc
import runpy
import sys

if __name__ == "__main__":
    gc.disable()
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
