"""Host memory that costs nothing until it is touched, and what to say when the host refuses it."""

import mmap
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ipusim.errors import Error

_USUAL_STACK = 8 << 20
_THREAD_HEAP = 64 << 20  # What the GNU C library reserves for each thread's allocations.


class Block:
    """Zeroed bytes at a fixed address. NumPy's allocator would ask for huge pages, and commit them whole.

    `to_follow` is the size of the blocks that the caller will want next, so that a refusal can name the sum.
    """

    def __init__(self, size: int, to_follow: int = 0) -> None:
        try:
            if sys.platform == "win32":
                self._mapping = mmap.mmap(-1, size)
            else:
                self._mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        except OSError as error:
            refused = f"to map {_amount(size)} of memory ({error.strerror})"
            remedy = "use fewer tiles, or leave out sanitize and profile"
            raise _refusal(refused, size + to_follow, remedy) from None
        if sys.platform == "linux":
            self._mapping.madvise(mmap.MADV_NOHUGEPAGE)
        self.address: int = self.view(np.uint8, size).ctypes.data

    def view(self, dtype: DTypeLike, count: int, stride: int | None = None, offset: int = 0) -> NDArray[Any]:
        return np.ndarray(count, dtype, self._mapping, offset, stride and (stride,))


def threads_refused(count: int) -> Error:
    each = (threading.stack_size() or _USUAL_STACK) + _THREAD_HEAP
    return _refusal("to start a thread", count * each, "raise `ulimit -u`, or pass threads=1")


def _refusal(refused: str, more: int, remedy: str) -> Error:
    needed = f"{_amount(more)} more"
    limit = ""
    if sys.platform == "linux":
        import resource

        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * mmap.PAGESIZE
        needed = _amount(in_use + more)
        allowed, _ = resource.getrlimit(resource.RLIMIT_AS)
        if allowed != resource.RLIM_INFINITY:
            limit = f", and `ulimit -v` allows {_amount(allowed)}"
    return Error(
        f"the host refused {refused}. This process needs about {needed} of address space, little of which "
        f"becomes real memory{limit}. Allow more, {remedy}"
    )


def _amount(size: int) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{-(-size // 2**20)} MiB"
