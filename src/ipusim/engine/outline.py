"""What a list of programs uses, checked against the graph."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from ipusim.errors import GraphError
from ipusim.graph import ComputeSet, Graph, Tensor
from ipusim.graph import program as programs
from ipusim.graph.program import Program, Stream
from ipusim.graph.tensor import repeats_elements, variables_of

ALWAYS = -1
MAX_NESTING = 200


def parts_of(program: Program) -> Sequence[Program]:
    match program:
        case programs.Sequence():
            return program.programs
        case programs.Repeat():
            return [program.body]
        case programs.RepeatWhileTrue():
            return [program.prepare, program.body]
        case programs.If():
            return [program.then, *filter(None, [program.otherwise])]
        case programs.Switch():
            return [*program.cases.values(), *filter(None, [program.default])]
        case programs.Call():
            return [program.function.body]
    return ()


class Outline:
    """Memory is shared by lifetime: `ALWAYS`, or the number of a compute set, or after those, of a scope."""

    def __init__(self, graph: Graph, roots: Sequence[Program]) -> None:
        self.graph = graph
        self.compute_sets: dict[ComputeSet, int] = {}  # Numbered in the order of their first use.
        self.copies: list[programs.Copy] = []
        self._heights: dict[Program, int] = {}
        for root in roots:
            if not isinstance(root, Program):
                hint = "; wrap it in Execute" if isinstance(root, ComputeSet) else ""
                raise GraphError(f"an Engine takes a program or a list of programs, not {root!r}{hint}")
            self._visit(root, 0)
        scopes = dict.fromkeys(v.scope for v in graph.variables if isinstance(v.scope, Program))
        self.scopes: dict[object, int] = {
            s: number for number, s in enumerate(scopes, len(self.compute_sets))
        }
        self.enclosing: defaultdict[int, set[int]] = defaultdict(set)  # The scopes around a lifetime.
        self.rivals: defaultdict[int, set[int]] = defaultdict(set)  # Those around it, and those inside it.
        for scope in scopes:
            for inner in self._lifetimes_in(scope):
                self.enclosing[inner].add(self.scopes[scope])
                self.rivals[inner].add(self.scopes[scope])
                self.rivals[self.scopes[scope]].add(inner)

    def _lifetimes_in(self, scope: Program) -> Iterator[int]:
        pending, seen = [scope], {scope}
        for program in pending:
            if isinstance(program, programs.Execute) and program.compute_set in self.compute_sets:
                yield self.compute_sets[program.compute_set]
            if program in self.scopes:
                yield self.scopes[program]
            pending += (fresh := set(parts_of(program)) - seen)
            seen |= fresh

    def _visit(self, program: Program, depth: int) -> int:
        if depth + self._heights.get(program, 0) > MAX_NESTING:
            raise GraphError(f"a program contains itself, or is nested more than {MAX_NESTING} deep")
        if program not in self._heights:
            self._note(program)
            below = [self._visit(part, depth + 1) for part in parts_of(program)]
            self._heights[program] = max(below, default=-1) + 1
        return self._heights[program]

    def _note(self, program: Program) -> None:
        match program:
            case programs.Execute(compute_set):
                if compute_set.variables is not self.graph.variables:
                    raise GraphError(f"{compute_set!r} belongs to another graph")
                self.compute_sets.setdefault(compute_set, len(self.compute_sets))
            case programs.Copy():
                self._note_copy(program)
            case programs.If() | programs.RepeatWhileTrue():
                self.graph.check(program.predicate)
            case programs.Switch():
                self.graph.check(program.selector)
            case programs.PrintTensor():
                self.graph.check(program.tensor)

    def _note_copy(self, copy: programs.Copy) -> None:
        for end in (copy.source, copy.destination):
            if not isinstance(end, Stream):
                self.graph.check(end)
            elif self.graph.streams.get(end.name) is not end:
                raise GraphError(f"stream {end.name!r} belongs to another graph")
        if isinstance(destination := copy.destination, Tensor):
            refuse_constants(destination, f"cannot copy {copy.source.name!r} to")
            if repeats_elements(destination):
                raise GraphError(
                    f"cannot copy {copy.source.name!r} to {destination.name!r}: "
                    "the destination holds an element more than once"
                )
        self.copies.append(copy)


def refuse_constants(tensor: Tensor, attempt: str) -> None:
    for variable in variables_of(tensor):
        if variable.constant:
            raise GraphError(f"{attempt} the constant {variable.name!r}")
