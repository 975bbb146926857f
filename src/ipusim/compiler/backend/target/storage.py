"""The space that a global variable takes."""

import math

from ipusim.arch.target import WORKERS
from ipusim.assembler import limits
from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.llvm.model import Storage
from ipusim.compiler.backend.words import round_up


def copies_and_stride(storage: Storage) -> tuple[int, int]:
    """A `thread_local` variable has a copy for each worker, then one for the supervisor."""
    copies = WORKERS + 1 if storage.thread_local else 1
    return copies, round_up(storage.type.size, max(storage.align, 4))


def check_limits(name: str, storage: Storage) -> None:
    size = math.prod(copies_and_stride(storage))
    if size > limits.RESERVED_BYTES:
        raise Unsupported(
            f"the variable {name!r} takes {size:,} bytes, more than the limit of {limits.RESERVED_BYTES:,}"
        )
    if storage.align > limits.ALIGNMENT:
        raise Unsupported(f"the variable {name!r} is aligned beyond the limit of {limits.ALIGNMENT:,} bytes")
