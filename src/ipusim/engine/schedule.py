"""Programs as the steps that they take, one after another."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from ipusim.engine import steps
from ipusim.engine.build import Build
from ipusim.engine.merging import Ends, independent_groups
from ipusim.engine.steps import Step
from ipusim.graph import Tensor
from ipusim.graph import program as programs
from ipusim.graph.program import Program

# Whoever draws a step performs it before drawing the next, which may depend on it.
Walk = Callable[[], Iterator[Step]]
_NOTHING: Walk = ().__iter__


class Schedule:
    """Later changes to a `Sequence` or `Switch` do not reach a schedule."""

    def __init__(self, build: Build) -> None:
        self._build = build
        self._executes = {each: steps.execute_steps(build, each) for each in build.outline.compute_sets}
        self._planned: dict[Program | None, Walk] = {None: _NOTHING}
        self.walks = [self._plan(program) for program in build.programs]

    def _plan(self, program: Program | None) -> Walk:
        if program not in self._planned:
            self._planned[program] = self._walk_of(program)
        return self._planned[program]

    def _parts(self, sequence: Sequence[Program]) -> Iterator[Walk]:
        for are_copies, group in itertools.groupby(sequence, lambda program: bool(_ends(program))):
            neighbours = list(group)
            if are_copies and len(neighbours) > 1:
                groups = independent_groups(list(filter(None, map(_ends, neighbours))))
                yield [steps.move_step(self._build, copies) for copies in groups].__iter__
            else:
                yield from map(self._plan, neighbours)

    def _walk_of(self, program: Program | None) -> Walk:
        build, plan = self._build, self._plan
        match program:
            case programs.Execute(compute_set):
                return self._executes[compute_set].__iter__ if compute_set.vertices else _NOTHING
            case programs.Copy(source, destination):
                return [steps.copy_step(build, source, destination)].__iter__
            case programs.Sync():
                return [steps.sync_step(build)].__iter__
            case programs.PrintTensor(title, tensor):
                return [steps.Print(build, title, tensor)].__iter__
            case programs.Call(function):
                return plan(function.body)
            case programs.Sequence():
                if parts := [part for part in self._parts(program.programs) if part is not _NOTHING]:
                    return lambda: (step for part in parts for step in part())
            case programs.Repeat(count, body):
                if (again := plan(body)) is not _NOTHING and count:
                    return lambda: (step for _ in range(count) for step in again())
            case programs.RepeatWhileTrue(prepare, predicate, body):
                return _loop(plan(prepare), steps.Decide(build, predicate), plan(body))
            case programs.If(predicate, then, otherwise):
                return _branch(steps.Decide(build, predicate), {0: plan(otherwise)}, plan(then))
            case programs.Switch():
                cases = {value: plan(case) for value, case in program.cases.items()}
                return _branch(steps.Decide(build, program.selector), cases, plan(program.default))
        return _NOTHING


def _ends(program: Program) -> Ends | None:
    match program:
        case programs.Copy(Tensor() as source, Tensor() as destination):
            return source, destination
    return None


def _branch(decision: steps.Decide, cases: dict[int, Walk], default: Walk) -> Walk:
    def walk() -> Iterator[Step]:
        yield decision
        yield from cases.get(decision.value, default)()

    return walk


def _loop(prepare: Walk, decision: steps.Decide, body: Walk) -> Walk:
    def walk() -> Iterator[Step]:
        while True:
            yield from prepare()
            yield decision
            if not decision.value:
                return
            yield from body()

    return walk
