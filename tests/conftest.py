"""A test run verifies the back end, and has a disk cache of its own unless IPUSIM_CACHE_DIR names one."""

import os
import shutil
import signal
import tempfile


def pytest_configure(config):
    os.environ.setdefault("IPUSIM_VERIFY_PASSES", "1")
    # A shell's background jobs ignore Ctrl-C, and so would the processes that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # xdist workers start later and inherit the variable, so they share the folder.
    if not os.environ.get("IPUSIM_CACHE_DIR"):
        folder = os.environ["IPUSIM_CACHE_DIR"] = tempfile.mkdtemp(prefix="ipusim-cache-")
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
