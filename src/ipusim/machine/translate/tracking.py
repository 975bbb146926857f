"""A builder that remembers how values were made, and so can see through sums and shuffles."""

from collections.abc import Sequence

from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I32, Type, Value

_MAX_TERMS = 3
Sum = tuple[tuple[str, ...], int]  # Names of values, and a constant.
_Lane = tuple[Value, int]


class TrackingBuilder(Builder):
    def __init__(self, module: Module, name: str, parameters: Sequence[Type]) -> None:
        super().__init__(module, name, parameters)
        self._sums: dict[str, Sum] = {}
        self._lanes: dict[str, list[_Lane]] = {}

    def sum_of(self, value: Value) -> Sum:
        """Addresses with the same names have a constant difference."""
        return self._sums.get(value.text, ((value.text,), 0)) if value.known is None else ((), value.known)

    def binary(self, operation: str, left: Value, right: Value) -> Value:
        result = super().binary(operation, left, right)
        if operation == "add" and result.type == I32 and result.known is None:
            terms, constant = self.sum_of(left)
            more_terms, more = self.sum_of(right)
            if len(terms + more_terms) <= _MAX_TERMS:
                self._sums.setdefault(result.text, (tuple(sorted(terms + more_terms)), constant + more))
        elif result.type == I32 and right.known is not None and left.known is None and result is not left:
            # Each access scales its own index, so the product is named by its factors.
            self._sums.setdefault(result.text, ((f"{operation} {left.text} {right.known}",), 0))
        return result

    def shuffle(self, first: Value, second: Value, lanes: Sequence[int]) -> Value:
        """Floats are taken from where they were made, so that moving through a queue costs nothing."""
        if self.history is not None or not first.type.is_float:
            return super().shuffle(first, second, lanes)
        origins = [*self._origins(first), *self._origins(second)]
        return self._gather([origins[lane] for lane in lanes])

    def _origins(self, value: Value) -> list[_Lane]:
        return self._lanes.get(value.text) or [(value, lane) for lane in range(value.type.lanes)]

    def _gather(self, wanted: list[_Lane]) -> Value:
        sources = list({value.text: value for value, _ in wanted}.values())
        first, last = sources[0], sources[-1]
        if len(sources) <= 2 and first.type == last.type:
            lanes = [lane + first.type.lanes * (value.text != first.text) for value, lane in wanted]
            if lanes == list(range(first.type.lanes)):
                return first
            result = super().shuffle(first, last, lanes)
        else:
            half = (len(wanted) + 1) // 2
            result = super().shuffle(
                self._gather(wanted[:half]), self._gather(wanted[-half:]), _joining(len(wanted))
            )
        if result.text not in (first.text, last.text):
            self._lanes[result.text] = wanted
        return result


def _joining(count: int) -> list[int]:
    """The lanes that join two halves. If the count is odd, they overlap by one."""
    half = (count + 1) // 2
    return [*range(half), *range(3 * half - count, 2 * half)]
