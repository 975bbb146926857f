"""The calling convention (`ColossusCallingConv.td` in graphcore/llvm-project-fork).

Arguments and results take `$m0` to `$m3` and `$a0` to `$a5`, then the stack, upward from the caller's `$sp`.
A variadic function takes all its arguments on the stack, in 4-byte slots with no padding.
"""

from collections.abc import Sequence

from ipusim.compiler.backend.llvm.types import Type
from ipusim.compiler.backend.mir.model import AUX, File, Reg, physical
from ipusim.compiler.backend.selection import shapes
from ipusim.compiler.backend.words import round_up


class Convention:
    """Hands out registers and stack space to one list of arguments, or to a result."""

    def __init__(self, supervisor: bool, variadic: bool = False) -> None:
        self._supervisor = supervisor
        self._variadic = variadic
        self._free = {"m": [0, 1, 2, 3], "a": list(range(AUX, AUX + 6))}
        self.stack_size = 0

    def alignment(self, natural: int) -> int:
        """What the stack gives to an argument that asks for `natural`."""
        return 4 if self._variadic else min(max(natural, 4), 8)

    def stack(self, size: int, align: int) -> int:
        offset = round_up(self.stack_size, self.alignment(align))
        self.stack_size = offset + round_up(size, 4)
        return offset

    def _registers(self, file: File, count: int) -> list[int]:
        free = self._free[file]
        for first in free:
            if first % count == 0 and first + count - 1 in free:
                self._free[file] = [id for id in free if not first <= id < first + count]
                return list(range(first, first + count))
        return []

    def assign(self, type: Type) -> list[Reg | int]:
        """A register or a stack offset for each of the registers that `shapes.registers` lists."""
        places: list[Reg | int] = []
        for _, leaf in shapes.leaves(type):
            layout = shapes.registers(leaf, self._supervisor)
            if self._variadic:
                start = self.stack(max(leaf.size, 4 * shapes.word_count(leaf)), leaf.align)
                places += [start + 4 * index * layout[0][1] for index in range(len(layout))]
            elif _takes_main_pairs(leaf, layout):
                for _ in layout[::2]:
                    if pair := self._registers("m", 2):
                        places += map(physical, pair)
                    else:
                        start = self.stack(8, 8)
                        places += [start, start + 4]
            else:
                for file, width in layout:
                    ids = self._registers(file, width)
                    places.append(physical(ids[0], width) if ids else self.stack(4 * width, 4 * width))
        return places


def _takes_main_pairs(type: Type, layout: Sequence[tuple[File, int]]) -> bool:
    """Vectors split into 64-bit parts. One of 64-bit lanes splits into words, as a `long long` does."""
    return type.kind == "vector" and type.element.bits < 64 and len(layout) % 2 == 0 and layout[0][0] == "m"
