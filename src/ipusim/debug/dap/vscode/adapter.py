"""VS Code starts this file, with the Python that package.json names."""

import runpy
import sys

sys.argv[1:] = ["dap"]
runpy.run_module("ipusim", run_name="__main__")
