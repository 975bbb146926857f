"""Choose the shape of the boxes that cut an index space evenly."""

import functools
import math

from ipusim.graph.tensor import Shape

# Cutting a later axis makes runs shorter, so it must make boxes this much smaller.
_WORTH_A_CUT = 0.9


def divide_up(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


def part_lengths(length: int, most: int) -> list[int]:
    """Lengths that cut `length` evenly into one part, two, and so on: about `most` of them."""
    if length <= most:
        counts = list(range(1, length + 1))
    else:
        counts = [round(length ** (index / (most - 1))) for index in range(most)]
        counts += [1 << power for power in range(length.bit_length())]
    return sorted({divide_up(length, count) for count in counts}, reverse=True)


@functools.lru_cache(4096)
def _smallest_box(shape: Shape, count: int) -> Shape:
    if not shape or count == 1:
        return shape
    length = shape[0]
    shortest = divide_up(length, count)
    best = shape
    for part in sorted({shortest, *(part for part in part_lengths(length, 16) if part > shortest)}):
        box = (part, *_smallest_box(shape[1:], count // divide_up(length, part)))
        if part == shortest or math.prod(box) < _WORTH_A_CUT * math.prod(best):
            best = box
    return best


def box_shape(shape: Shape, count: int, grains: Shape) -> Shape:
    """The box, in whole grains, of which at most `count` cover `shape`. The first axes are cut first."""
    box = _smallest_box(tuple(map(divide_up, shape, grains)), count)
    return tuple(min(part * grain, length) for part, grain, length in zip(box, grains, shape, strict=True))
