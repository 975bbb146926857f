"""Started by libpoplar, with the fingerprint of its SDK as the argument and a socket as standard input."""

import gc
import os
import sys
from importlib import import_module

# Every host program waits for this process to start.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
gc.set_threshold(100_000)
import_module("ipusim.bridge.server").serve(sys.argv[1])
