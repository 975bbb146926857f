"""The architectures and modes that code can be assembled for."""

from ipusim.arch.target import ARCHITECTURES
from ipusim.errors import CompileError, suggestion

MODES = ("worker", "supervisor")


def check_target(arch: str, mode: str) -> None:
    for what, value, valid in (("architecture", arch, ARCHITECTURES), ("mode", mode, MODES)):
        if value not in valid:
            raise CompileError(f"unknown {what} {value!r}{suggestion(str(value), valid)}")
