"""The SDK for C++ host programs: its C++ sources, and what builds and installs them.

Every host program imports this module, so it stays light.
"""

from ipusim import cache
from ipusim.version import VERSION


def fingerprint() -> str:
    """What an installed libpoplar and the Python that serves it must agree on."""
    return f"{VERSION}-{cache.fingerprint('sdk/include/ipusim', 'sdk/poplar')[:16]}"
