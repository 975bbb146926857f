"""Jobs of `ipusim pod`, each in a network namespace of its own that has only loopback."""

import functools
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

MPIEXEC = Path(sys.executable).with_name("mpiexec")
# `ip` may not be installed. This sets the flag that brings an interface up.
_RAISE_LOOPBACK = """import fcntl, os, socket, struct, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))
os.execvp(sys.argv[1], sys.argv[1:])"""
ISOLATED = ["unshare", "--net", "--map-root-user", sys.executable, "-c", _RAISE_LOOPBACK]
# MPICH's usual transport takes the address of the machine's own name, whatever it is told.
_LOOPBACK = ["MPIR_CVAR_CH4_NETMOD=ofi", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo"]


@functools.cache
def obstacle():
    if not (find_spec("mpi4py") and MPIEXEC.exists()):
        return "needs the extra `pod`"
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"], capture_output=True).returncode:
        return "needs a network namespace of its own, and `unshare --net` gives none"
    return None


def job(ranks, command, over_tcp=False):
    if obstacle():
        pytest.skip(obstacle())
    hosts = ",".join(f"127.0.0.{1 + rank}" for rank in range(ranks if over_tcp else 1))
    launcher = [MPIEXEC, "-launcher", "fork", "-hosts", hosts, "-iface", "lo", "-n", str(ranks)]
    settings = ["env", *_LOOPBACK, *["MPIR_CVAR_NOLOCAL=1"] * over_tcp]
    return [*ISOLATED, *settings, *launcher, sys.executable, "-m", "ipusim", "pod", *command]


LAYOUTS = [(1, False), (2, False), (3, False), (2, True), (3, True)]
