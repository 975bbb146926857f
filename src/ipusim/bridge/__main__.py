"""Started by libpoplar, with the fingerprint of its SDK as the argument and a socket as standard input."""

import sys

from ipusim.bridge.server import serve

serve(sys.argv[1])
