"""Host memory that costs nothing until it is touched."""

import mmap
import sys
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Block:
    """Zeroed bytes at a fixed address. NumPy's allocator would ask for huge pages, and commit them whole."""

    def __init__(self, size: int) -> None:
        if sys.platform == "win32":
            self._mapping = mmap.mmap(-1, size)
        else:
            self._mapping = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
        if sys.platform == "linux":
            self._mapping.madvise(mmap.MADV_NOHUGEPAGE)
        self.address: int = self.view(np.uint8, size).ctypes.data

    def view(self, dtype: DTypeLike, count: int, stride: int | None = None, offset: int = 0) -> NDArray[Any]:
        return np.ndarray(count, dtype, self._mapping, offset, stride and (stride,))
