import os

os.environ.setdefault("IPUSIM_VERIFY_PASSES", "1")
