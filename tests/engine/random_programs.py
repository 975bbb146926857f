"""Random programs with loops, branches and calls, each with a NumPy model that says what it must compute."""

import random

import numpy as np

import ipusim
from ipusim import program

LENGTH = 24
VARIABLES = 9


class Model:
    """`is_set` says which elements are sure to have a value. A program reads no others."""

    def __init__(self, seed, library, reuse_memory):
        self.random = generator = random.Random(seed)
        target = ipusim.Target(tiles=generator.choice([1, 2, 5]), ipus=generator.choice([1, 1, 2]))
        self.graph = graph = ipusim.Graph(target, reuse_memory=reuse_memory)
        graph.add_codelets(library)
        self.tensors = [graph.add_variable(np.int32, LENGTH, f"v{number}") for number in range(VARIABLES)]
        for tensor in self.tensors:
            cuts = generator.choice([1, 2, 6])
            graph.set_tile_mapping(tensor, np.repeat([self._tile() for _ in range(cuts)], LENGTH // cuts))
        graph.create_host_write("first", self.tensors[0])
        graph.create_host_read("total", self.tensors[1])
        graph.set_initial_value(self.tensors[1], 1)
        self._functions, self._undefined = [], {}
        is_set = np.zeros((VARIABLES, LENGTH), bool)
        is_set[:2] = True
        self.programs = []
        for _ in range(2):  # The second may read what the first has left.
            self.programs.append(self._sequence(is_set, depth=3))

    def _tile(self):
        return self.random.randrange(self.graph.target.num_tiles)

    def _stretch(self, length):
        if length <= LENGTH // 2 and self.random.random() < 0.2:
            return slice(self.random.randrange(2), 2 * length, 2)
        start = self.random.randrange(0, LENGTH - length + 1, 6 if length > 1 else 1)
        return slice(start, start + length)

    def _source(self, is_set, length):
        while True:
            place = self.random.randrange(VARIABLES), self._stretch(length)
            if is_set[place].all():
                return place

    def _view(self, place):
        return self.tensors[place[0]][place[1]]

    def _execute(self, vertex, fields):
        compute_set = self.graph.add_compute_set()
        self.graph.add_vertex(compute_set, vertex, fields, tile=self._tile())
        return program.Execute(compute_set)

    def _leaf(self, is_set):
        """The program, and a function that does the same to an array."""
        length = self.random.choice([6, 12, LENGTH, LENGTH])
        source = self._source(is_set, length)
        target = self.random.randrange(2, VARIABLES), self._stretch(length)
        kind = self.random.choice(["add", "add", "copy", "copy", "total", "total", "undefine"])
        if kind == "undefine":
            is_set[target] = False
            undefine = program.WriteUndef(self._view(target))
            self._undefined[undefine] = target
            return undefine, lambda values: None
        if kind == "total":
            target = 1, self._stretch(length)

            def total(values):
                values[target] = values[target] * 3 % 1009 + values[source] % 1013

            return self._execute("Accumulate", {"in": self._view(source), "total": self._view(target)}), total
        is_set[target] = True
        amount = self.random.randrange(5) if kind == "add" else 0

        def assign(values):
            values[target] = values[source] + amount

        if kind == "copy":
            return program.Copy(self._view(source), self._view(target)), assign
        fields = {"in": self._view(source), "amount": amount, "out": self._view(target)}
        return self._execute("AddTo<int>", fields), assign

    def _sequence(self, is_set, depth):
        parts = [self._part(is_set, depth) for _ in range(self.random.randint(1, 6))]

        def run(values):
            for _, act in parts:
                act(values)

        return program.Sequence(each for each, _ in parts), run

    def _body(self, is_set, depth):
        """A program that may run again and again, so it must leave set all that it found so."""
        while True:
            after = is_set.copy()
            body = self._sequence(after, depth)
            if (after >= is_set).all():
                return body, after

    def _part(self, is_set, depth):
        kind = self.random.choice(
            ["leaf"] * 6 + ["repeat", "if", "switch", "while", "call", "call"] * bool(depth)
        )
        return self._leaf(is_set) if kind == "leaf" else getattr(self, f"_{kind}")(is_set, depth - 1)

    def _repeat(self, is_set, depth):
        count, ((body, act), after) = self.random.randrange(4), self._body(is_set, depth)
        is_set |= after if count else False
        return program.Repeat(count, body), lambda values: [act(values) for _ in range(count)]

    def _while(self, is_set, depth):
        counter = self.graph.add_variable(np.int32, (), "counter")
        self.graph.set_tile_mapping(counter, self._tile())
        count, ((body, act), _) = self.random.randrange(3), self._body(is_set, depth)
        start = program.Copy(self.graph.add_constant(count + 1), counter)
        loop = program.RepeatWhileTrue(self._execute("Bump", {"x": counter, "by": -1}), counter, body)
        return program.Sequence(start, loop), lambda values: [act(values) for _ in range(count)]

    def _branches(self, is_set, depth, count):
        selector, states = self._source(is_set, 1), [is_set.copy() for _ in range(count)]
        branches = [self._sequence(state, depth) for state in states]
        is_set[:] = np.logical_and.reduce(states)
        return selector, *zip(*branches, strict=True)

    def _if(self, is_set, depth):
        predicate, branches, acts = self._branches(is_set, depth, 2)
        return program.If(self._view(predicate), *branches), lambda values: acts[
            not values[predicate].item()
        ](values)

    def _switch(self, is_set, depth):
        selector, branches, acts = self._branches(is_set, depth, 4)
        switch = program.Switch(self._view(selector), branches[:3], branches[3])
        return switch, lambda values: acts[min(values[selector].item(), 3)](values)

    def _call(self, is_set, depth):
        usable = [each for each in self._functions if (each[1] <= is_set).all()]
        if usable and self.random.random() < 0.7:
            call, _, after = self.random.choice(usable)
        else:
            # It may rely only on the two host tensors, or on all that is set here.
            needs = is_set.copy()
            needs[2:] &= self.random.random() < 0.3
            after = needs.copy()
            body, act = self._sequence(after, depth)
            call = program.Call(self.graph.add_function(body)), act
            self._functions.append((call, needs, after))
        is_set[:] = after | is_set & ~self._unset_by(call[0])
        return call

    def _unset_by(self, root):
        """All that a program may undefine."""
        unset, pending = np.zeros((VARIABLES, LENGTH), bool), [root]
        for each in pending:
            if isinstance(each, program.WriteUndef):
                unset[self._undefined[each]] = True
            elif isinstance(each, program.Sequence):
                pending += each.programs
            elif isinstance(each, program.Switch):
                pending += [*each.cases.values(), each.default]
            elif isinstance(each, program.If):
                pending += [each.then, each.otherwise]
            elif isinstance(each, program.Call):
                pending.append(each.function.body)
            elif isinstance(each, program.Repeat | program.RepeatWhileTrue):
                pending.append(each.body)
        return unset
