"""Move values out of registers: into the frame, or nowhere if they are constants.

A value that an innermost loop uses gets a second chance: it is split, with a new register for that loop.
So does one that a block reads several times in quick succession.
"""

import itertools
import math
from collections import Counter

from ipusim.compiler.backend.mir.cfg import gather_edges, sort_blocks
from ipusim.compiler.backend.mir.liveness import Ranges, live_on_exit, units_read, units_written
from ipusim.compiler.backend.mir.model import (
    FIRST_VIRTUAL,
    MZERO,
    READS,
    WRITES,
    Address,
    Block,
    Function,
    Instr,
    Loop,
    Operand,
    Reg,
    Slot,
    part_of,
    registers_in,
)
from ipusim.compiler.backend.registers.renaming import rename

_NEARBY = 6  # Instructions.


def _rename(instr: Instr, new_ids: dict[int, int]) -> None:
    rename(instr, lambda id: new_ids.get(id, id))


def _transfer(reg: Reg, home: Address, location: str | None, store: bool) -> list[Instr]:
    assert isinstance(home.base, Slot)
    step = 2 if reg.file == "a" and reg.width > 1 else 1
    result = []
    for index in range(0, reg.width, step):
        part = part_of(reg, index, step)
        bits = 32 * step
        place: list[Operand] = [Address(home.base, home.offset + 4 * index), MZERO, 0]
        if store:
            result.append(Instr(f"st{bits}", [], [part, *place], location, WRITES, region=home.base))
        else:
            result.append(Instr(f"ld{bits}", [part], place, location, READS, region=home.base))
    return result


def _forward_stores(body: list[Instr]) -> None:
    """What has just been spilled is still in its register."""
    for position, (store, load) in enumerate(itertools.pairwise(body), 1):
        if type(store.region) is Slot and (store.op, load.op) in (("st32", "ld32"), ("st64", "ld64")):
            source, *place = store.uses
            if place == load.uses and type(source) is Reg and source.file == load.defs[0].file:
                body[position] = Instr("copy", load.defs, [0 if source is MZERO else source], load.location)


class Spiller:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._temporaries: set[int] = set()
        self._slots: dict[int, Slot] = {}  # By group. A loop's copy of a value shares the value's slot.
        self._shared: set[int] = set()  # Reloads that serve several instructions.
        self._constants = self._find_constants()
        self._victims: set[int] = set()

    def _find_constants(self) -> dict[int, Operand]:
        groups = self._function.groups
        instructions = list(self._function.instructions())
        writes = Counter(groups[reg.id].id for instr in instructions for reg in instr.defs)
        return {
            reg.id: instr.uses[0]
            for instr in instructions
            if instr.op == "copy" and type(instr.uses[0]) is not Reg
            for reg in instr.defs
            if reg.id >= FIRST_VIRTUAL and writes[reg.id] == 1 and groups[reg.id].width == reg.width
        }

    def reluctance(self, group: Reg) -> float:
        """How much worse than usual it is to spill this."""
        if group.id in self._temporaries:
            return math.inf
        return 0.5 if group.id in self._constants else 1

    def spill(self, victims: list[Reg], ranges: Ranges) -> None:
        self._victims = {group.id for group in victims}
        splittable = [
            group for group in victims if group.id not in self._slots and group.id not in self._constants
        ]
        self._share_slots(splittable, ranges)
        candidates = {group.id for group in splittable}
        for loop in self._function.loops:
            if not loop.children and self._function.optimise:
                self._split(loop, candidates, ranges)
        sort_blocks(self._function)
        for block in self._function.blocks:
            operands = (operand for instr in block.instructions() for operand in (*instr.defs, *instr.uses))
            if any(map(self._is_victim, operands)):
                self._rewrite_block(block, ranges)

    def _share_slots(self, groups: list[Reg], ranges: Ranges) -> None:
        busy: dict[Slot, int] = {}
        for group in groups:
            size = 4 * group.width
            points = ranges.of_group(group)
            slot = next((slot for slot in busy if slot.size == size and not busy[slot] & points), None)
            slot = slot or self._function.new_slot(size, min(size, 8), "spill")
            self._slots[group.id] = slot
            busy[slot] = busy.get(slot, 0) | points

    def _split(self, loop: Loop, candidates: set[int], ranges: Ranges) -> None:
        function = self._function
        instructions = list(loop.instructions())
        written = {function.groups[reg.id].id for instr in instructions for reg in instr.defs}
        read = {function.groups[reg.id].id for instr in instructions for reg in registers_in(instr.uses)}
        new_ids: dict[int, int] = {}
        exiting = loop.exiting()
        for group in (function.groups[id] for id in sorted(candidates & read)):
            units = (1 << group.width) - 1 << group.id
            if not ranges.on_entry[loop.header] & units:
                continue
            self._victims.discard(group.id)  # What is left of it may fit now.
            inside = function.new_reg(group.file, group.width)
            self._slots[inside.id] = self._slots[group.id]
            new_ids.update(zip(group.units, inside.units, strict=True))
            loop.preheader.body.append(Instr("copy", [inside], [group], loop.preheader.terminator.location))
            if group.id not in written:
                continue
            for source in exiting:
                for target in list(source.successors):
                    if target not in loop.blocks and ranges.on_entry[target] & units:
                        way_out = self._own_block(source, target, ranges)
                        way_out.body.insert(0, Instr("copy", [group], [inside], source.terminator.location))
        for instr in instructions:
            _rename(instr, new_ids)

    def _own_block(self, source: Block, target: Block, ranges: Ranges) -> Block:
        if len(target.predecessors) == 1:
            return target
        edge = gather_edges(self._function, [source], target)
        ranges.on_entry[edge] = ranges.on_entry[target]
        return edge

    def _is_victim(self, operand: Operand) -> bool:
        return type(operand) is Reg and self._function.groups[operand.id].id in self._victims

    def _home(self, reg: Reg) -> Address:
        group = self._function.groups[reg.id]
        return Address(self._slots[group.id], 4 * (reg.id - group.id))

    def _fetch(self, into: Reg, victim: Reg, location: str | None) -> list[Instr]:
        group = self._function.groups[victim.id]
        if (constant := self._constants.get(group.id)) is None:
            return _transfer(into, self._home(victim), location, store=False)
        if type(constant) is int:
            constant = constant >> 32 * (victim.id - group.id) & (1 << 32 * victim.width) - 1
        return [Instr("copy", [into], [constant], location)]

    def _share_reloads(self, block: Block) -> None:
        runs: list[list[tuple[int, Instr]]] = []
        latest: dict[int, list[tuple[int, Instr]]] = {}
        values: list[Reg] = []
        groups = self._function.groups
        for position, instr in enumerate(block.body):
            written = {groups[reg.id].id for reg in instr.defs}
            for id in {groups[reg.id].id for reg in registers_in(instr.uses)} & self._victims - written:
                if id in self._shared or id not in self._slots or id in self._constants:
                    continue
                if id not in latest or position - latest[id][-1][0] > _NEARBY:
                    latest[id] = []
                    runs.append(latest[id])
                    values.append(groups[id])
                latest[id].append((position, instr))
            if instr.op == "call":
                latest.clear()
            for id in written:
                latest.pop(id, None)
        for group, run in reversed([*zip(values, runs, strict=True)]):
            if len(run) > 1:
                shared = self._function.new_reg(group.file, group.width)
                start, first = run[0]
                self._slots[shared.id] = self._slots[group.id]
                self._shared.add(shared.id)
                new_ids = dict(zip(group.units, shared.units, strict=True))
                for _, instr in run:
                    _rename(instr, new_ids)
                block.body.insert(start, Instr("copy", [shared], [group], first.location))

    def _rewrite_block(self, block: Block, ranges: Ranges) -> None:
        end = block.terminator
        if end.op == "repeat" and self._is_victim(counter := end.defs[0]):
            block.body.append(Instr("add", [counter], [counter, -1], end.location))
            end.op = "brnz"
            end.defs = []
        if self._function.optimise:
            self._share_reloads(block)
        written = {unit for instr in block.instructions() for unit in units_written(instr)}
        on_exit = live_on_exit(block, ranges.on_entry)
        live = {unit for unit in written if on_exit >> unit & 1}  # Only results are looked up.
        backwards = []
        for instr in reversed(block.instructions()):
            needed = [reg for reg in instr.defs if not live.isdisjoint(reg.units)]
            live.difference_update(units_written(instr))
            live.update(units_read(instr))
            touches = any(map(self._is_victim, (*instr.defs, *instr.uses)))
            backwards += self._rewrite(instr, needed)[::-1] if touches else [instr]
        block.body = backwards[:0:-1]
        _forward_stores(block.body)

    def _stays_at_home(self, instr: Instr) -> bool:
        """Whether an earlier round moved a value to or from the very place where it now lives."""
        if instr.op not in ("ld32", "ld64", "st32", "st64") or type(instr.region) is not Slot:
            return False
        reg = (*instr.defs, *instr.uses)[0]
        assert type(reg) is Reg
        return self._function.groups[reg.id].id in self._slots and self._home(reg) == instr.uses[-3]

    def _rewrite(self, instr: Instr, needed: list[Reg]) -> list[Instr]:
        location = instr.location
        if self._stays_at_home(instr):
            return []
        if instr.op == "copy":
            (target,) = instr.defs
            (source,) = instr.uses
            if target.id in self._constants and self._is_victim(target):
                return []
            if type(source) is Reg and not self._is_victim(target):
                return self._fetch(target, source, location)
            if type(source) is Reg and not self._is_victim(source):
                return _transfer(source, self._home(target), location, store=True)
            if source == 0 and target.width == 1:
                return _transfer(MZERO, self._home(target), location, store=True)
            in_frame = type(source) is Reg and self._function.groups[source.id].id in self._slots
            if type(source) is Reg and in_frame and self._home(source) == self._home(target):
                return []
        temporaries: dict[tuple[int, int], Reg] = {}

        def temporary(reg: Reg) -> Reg:
            if (reg.id, reg.width) not in temporaries:
                temporaries[reg.id, reg.width] = self._function.new_reg(reg.file, reg.width)
                self._temporaries.add(temporaries[reg.id, reg.width].id)
            return temporaries[reg.id, reg.width]

        read = {(reg.id, reg.width): reg for reg in registers_in(instr.uses) if self._is_victim(reg)}
        result = [load for reg in read.values() for load in self._fetch(temporary(reg), reg, location)]
        result.append(instr)
        for reg in filter(self._is_victim, needed):
            result += _transfer(temporary(reg), self._home(reg), location, store=True)
        instr.uses = [
            temporary(use) if type(use) is Reg and self._is_victim(use) else use for use in instr.uses
        ]
        instr.defs = [temporary(reg) if self._is_victim(reg) else reg for reg in instr.defs]
        return result
