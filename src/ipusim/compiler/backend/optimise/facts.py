"""What the branches and assumptions on the way to a block say about values."""

from ipusim.compiler.backend.mir.model import Block, Operand, bits_of, defined_by
from ipusim.compiler.backend.mir.opcodes import ORDERINGS, ZERO_TESTS
from ipusim.compiler.backend.words import MASK, signed

_SIGN = 1 << 31


def _rank(op: str, number: int) -> int:
    """A word's place in the order of a comparison, from 0 to MASK."""
    return number ^ _SIGN if op == "cmpslt" else number


class Facts:
    def __init__(self, block: Block, dominators: dict[Block, Block]) -> None:
        self._different: set[frozenset[Operand]] = set()
        self._less: set[tuple[str, Operand, Operand]] = set()
        self._lowest: dict[tuple[str, Operand], int] = {}  # Ranks, by comparison and value.
        self._highest: dict[tuple[str, Operand], int] = {}
        while True:
            for condition in block.assumptions:
                self._learn(condition, True)
            if (parent := dominators[block]) is block:
                break
            if block.predecessors == [parent] and (test := parent.terminator).op in ZERO_TESTS:
                self._learn(test.uses[0], (test.op == "brnz") == (parent.successors[0] is block))
            block = parent

    def _learn(self, word: Operand, is_set: bool) -> None:
        if is_set:
            self._different.add(frozenset((word, 0)))
        for part in defined_by(word, "and" if is_set else "or"):
            self._learn(part, is_set)
        if inner := defined_by(word, "cmpne" if is_set else "cmpeq"):
            self._different.add(frozenset(inner))
        for op in ORDERINGS:
            if inner := defined_by(word, op):
                low, high = inner if is_set else inner[::-1]
                self._order(op, low, high, strictly=is_set)

    def _order(self, op: str, low: Operand, high: Operand, strictly: bool) -> None:
        gap = 1 if strictly else 0
        if strictly:
            self._less.add((op, low, high))
            self._different.add(frozenset((low, high)))
        if type(low) is int:
            self._lowest[op, high] = max(self._lowest.get((op, high), 0), _rank(op, low) + gap)
        if type(high) is int:
            self._highest[op, low] = min(self._highest.get((op, low), MASK), _rank(op, high) - gap)

    def is_nonzero(self, word: Operand) -> bool:
        if type(word) is int:
            return word != 0
        if (
            frozenset((word, 0)) in self._different
            or self._lowest.get(("cmpult", word), 0) > 0
            or self._lowest.get(("cmpslt", word), 0) > _SIGN
        ):
            return True
        if (inner := defined_by(word, "add")) and type(inner[1]) is int and inner[1] < _SIGN:
            return 0 < inner[1] <= MASK - self.largest(inner[0])
        if (inner := defined_by(word, "and")) and type(mask := inner[1]) is int and mask & mask + 1 == 0:
            word = inner[0]  # Narrow numbers that differ still do when their difference is cut as narrow.
            if any(self.largest(operand) > mask for operand in defined_by(word, "sub")):
                return False
        return bool(inner := defined_by(word, "sub")) and frozenset(inner) in self._different

    def is_less(self, op: str, x: Operand, y: Operand) -> bool:
        if (op, x, y) in self._less or (op == "cmpult" and x == 0 and self.is_nonzero(y)):
            return True
        highest = _rank(op, x) if type(x) is int else self._highest.get((op, x), MASK)
        return highest < (_rank(op, y) if type(y) is int else self._lowest.get((op, y), 0))

    def largest(self, word: Operand, depth: int = 4) -> int:
        """A bound on a word, read as unsigned."""
        if type(word) is int:
            return word
        bounds = [(1 << bits_of(word)) - 1, self._highest.get(("cmpult", word), MASK)]
        if self._lowest.get(("cmpslt", word), 0) >= _SIGN:
            bounds.append(self._highest.get(("cmpslt", word), MASK) ^ _SIGN)
        if depth and (inner := defined_by(word, "add", "shr", "and", "sub")):
            x, y = inner
            bound = self.largest(x, depth - 1)
            if defined_by(word, "and") or (defined_by(word, "sub") and self.is_less("cmpult", y, x)):
                bounds.append(bound)
            elif type(y) is int and defined_by(word, "shr"):
                bounds.append(bound >> y % 32)
            elif type(y) is int and defined_by(word, "add"):
                bounds.append(bound - 1 if signed(y) == -1 and self.is_nonzero(x) else bound + y)
        return min(bounds)
