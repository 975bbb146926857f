"""A finished function as assembly text."""

import itertools

from ipusim import isa
from ipusim.compiler.backend.errors import Unsupported
from ipusim.compiler.backend.mir.liveness import units_written
from ipusim.compiler.backend.mir.model import (
    CALL_TARGET,
    LR,
    SP,
    WORKER_BASE,
    Address,
    Block,
    Flag,
    Function,
    Instr,
    Operand,
    Slot,
)
from ipusim.compiler.backend.mir.opcodes import INVERSE_BRANCHES, STEPPING_TWINS
from ipusim.compiler.backend.output import frame_code
from ipusim.compiler.backend.output.text import Listing, operand_text, quoted, symbol
from ipusim.compiler.backend.target.encoding import MAX_REPEATS, written_results
from ipusim.compiler.backend.variables.tracker import Tracker
from ipusim.compiler.backend.words import signed
from ipusim.objects.model import NO_TRAITS, Traits

_SHORT_COUNT = 1 << 15


def _assembly_operand(operand: Operand) -> str:
    if isinstance(operand, Address) and isinstance(operand.base, Slot):
        raise Unsupported("the address of a local variable is not a constant")
    return operand_text(signed(operand) if type(operand) is int else operand)


def _text(instr: Instr) -> str:
    if instr.op == "asm":
        return instr.text.format(*map(_assembly_operand, (*instr.defs, *instr.uses)))
    mnemonic, _, broadcast = instr.op.partition(":")
    texts = [operand_text(operand) for operand in (*written_results(instr), *instr.uses)]
    if broadcast:
        texts[1] += ":" + broadcast
    if mnemonic in STEPPING_TWINS.values():
        texts = [
            text + field.suffix for text, field in zip(texts, isa.forms_of(mnemonic)[0].operands, strict=True)
        ]
    return f"{mnemonic} {', '.join(texts)}"


def _destination(block: Block) -> Block:
    """Where a jump to a block ends up, past any empty ones."""
    seen = set()
    while not block.body and block.terminator.op == "bri" and block not in seen:
        seen.add(block)
        block = block.successors[0]
    return block


class _Writer:
    def __init__(self, function: Function, listing: Listing, tracker: Tracker | None) -> None:
        self._tracker = tracker
        self._is_main_copy = True  # Not that of a long loop, in which registers may hold other things.
        self._function = function
        self._out = listing
        self._serial = itertools.count()
        self._long_loops: list[Block] = []
        self._own_traits = Traits.COMPILED | (Traits.STRICT_FLOAT if function.strict_float else NO_TRAITS)

    def _label(self, block: Block) -> str:
        return self._function.label(_destination(block))

    def _new_label(self) -> str:
        return f".L{self._function.number}_next{next(self._serial)}"

    def _show_variables(self, line_of: Instr, state: Instr | None) -> None:
        """Registers are as before `state`."""
        if self._tracker:
            self._out.show(self._tracker.view_at(line_of.location, state if self._is_main_copy else None))

    def _note_for_sanitizer(self, instr: Instr) -> None:
        slot = instr.slot
        if slot and slot.variable and not self._function.moves_stack:
            size, item, name = slot.variable
            self._out.add(f".local_variable {slot.offset}, {size}, {item}, {quoted(name)}")

    def _statement_in(self, halves: list[Instr]) -> int | None:
        """If there is a user's `asm` among them, a bit for each register that they may change."""
        if self._function.naked or not any(x.op == "asm" and self._out.is_users(x.location) for x in halves):
            return None
        return sum({1 << unit for half in halves for unit in units_written(half)})

    def _describe(self, instr: Instr | None = None) -> None:
        """Say where the next lines come from: an instruction, or else the writer itself."""
        traits = self._own_traits
        if instr:
            self._out.locate(instr.location)
            if instr.op == "asm":
                traits = NO_TRAITS
            elif instr.is_volatile:
                traits |= Traits.VOLATILE
            elif isinstance(instr.region, Slot):
                traits |= Traits.SPILL
        self._out.mark(traits)

    def _bundle(self, main: str, aux: Instr | None) -> None:
        """Each half keeps its own source line and traits."""
        self._out.add("{ " + main)
        self._describe(aux)
        self._out.add(f"  {_text(aux) if aux else 'fnop'} }}")

    def _lines(self, instr: Instr) -> list[str]:
        match instr.op, instr.uses:
            case "call", [Address() as target, *_]:
                return [f"call {LR}, {operand_text(target)}"]
            case "call", _:
                back = self._new_label()
                return [f"setzi {LR}, {back}", f"br {CALL_TARGET}", back + ":"]
            case "aux_movz", [result, condition, chosen]:
                skip = self._new_label()
                return [f"brz {condition}, {skip}", f"mov {result}, {chosen}", skip + ":"]
            case "set_stack", [bottom]:
                check = frame_code.check_stack(self._function, SP, *instr.defs) if instr.defs else []
                return [f"mov {SP}, {bottom}", *check]
            case "asm", _ if not instr.lane:
                # The statement may have changed the mode, for code that it starts on the workers.
                return [_text(instr), f".{self._function.mode}"]
        return [_text(instr)]

    def _instruction(self, instr: Instr, as_bundle: bool = False) -> None:
        self._show_variables(instr, instr)
        self._note_for_sanitizer(instr)
        writable = self._statement_in([instr, instr.partner] if instr.partner else [instr])
        if writable is not None:
            self._out.add(f".asm_begin {writable:#x}")
        self._issue(instr, as_bundle)
        if writable is not None:
            self._out.add(".asm_end")

    def _issue(self, instr: Instr, as_bundle: bool) -> None:
        if as_bundle and instr.lane == "aux":
            self._out.locate(instr.location)
            self._describe()
            self._bundle("nop", instr)
            return
        self._describe(instr)
        if instr.partner or as_bundle:
            self._bundle(_text(instr), instr.partner)
        else:
            self._out.add(*self._lines(instr))

    def _body_then(self, block: Block, branch: str) -> None:
        """A branch shares its slot with a last instruction from the aux lane."""
        shares = branch and self._function.optimise and block.body and block.body[-1].lane == "aux"
        for instr in block.body[:-1] if shares else block.body:
            self._instruction(instr)
        if branch:
            self._show_variables(block.terminator, block.body[-1] if shares else block.terminator)
            self._describe(block.terminator)
        if shares:
            self._bundle(branch, block.body[-1])
        elif branch:
            self._out.add(branch)

    def _jump(self, source: Block, target: Block, following: Block | None) -> None:
        if _destination(target) is not following:
            self._show_variables(source.terminator, None)
            self._describe()
            self._out.add(f"bri {self._label(target)}")

    def _repeat(self, block: Block) -> None:
        end = block.terminator
        self._show_variables(end, None)
        self._describe(end)
        if Flag.FITS not in end.flags:
            self._check_count(block)
        self._out.add(f"{{ rpt {end.uses[0]}, {len(block.body) - 1} ; fnop }}")
        for instr in block.body:
            self._instruction(instr, as_bundle=True)

    def _check_count(self, block: Block) -> None:
        end = block.terminator
        long = self._function.label(block, "_long")
        (count,) = end.uses
        self._long_loops.append(block)
        if Flag.EXACT not in end.flags:
            self._out.add(f"brz {count}, {long}")
        if end.defs:
            self._out.add(f"shr {end.defs[0]}, {count}, {MAX_REPEATS.bit_length()}")
            self._out.add(f"brnz {end.defs[0]}, {long}")
        else:  # No register is free, so the count is tested where it is.
            self._out.add(f"brneg {count}, {long}", f"add {count}, {count}, -{_SHORT_COUNT}")
            self._out.add(f"brpos {count}, {long}er", f"add {count}, {count}, {_SHORT_COUNT}")

    def _long_loop(self, block: Block) -> None:
        """The same loop, for more passes than `rpt` can count."""
        (counter,) = block.terminator.uses
        again = self._new_label()
        self._is_main_copy = False
        self._show_variables(block.terminator, None)
        self._describe(block.terminator)
        if not block.terminator.defs:
            self._out.add(
                self._function.label(block, "_longer:"), f"add {counter}, {counter}, {_SHORT_COUNT}"
            )
        self._out.add(self._function.label(block, "_long:"), f"add {counter}, {counter}, -1", again + ":")
        self._body_then(block, f"brnzdec {counter}, {again}")
        self._jump(block, block.successors[1], None)

    def _table(self, block: Block) -> None:
        name = block.terminator.text
        self._out.add(f'.pushsection .rodata{name}, "a"', ".p2align 2", name + ":")
        self._out.add(
            *(f".long {self._label(block.successors[index])}" for index in block.table), ".popsection"
        )

    def _block(self, block: Block, following: Block | None) -> None:
        end = block.terminator
        targets = [_destination(each) for each in block.successors]
        self._out.add(self._function.label(block, ":"))
        if end.op == "bri":
            self._body_then(block, "" if targets[0] is following else f"bri {self._label(targets[0])}")
        elif end.op == "rpt":
            self._repeat(block)
            self._jump(block, targets[1], following)
        elif end.op == "table":
            self._body_then(block, f"br {end.uses[0]}")
            self._table(block)
        elif targets:
            op = end.op
            if targets[0] is following and op in INVERSE_BRANCHES:
                op = INVERSE_BRANCHES[op]
                targets = targets[::-1]
            self._body_then(block, f"{op} {end.uses[0]}, {self._label(targets[0])}")
            self._jump(block, targets[1], following)
        else:
            self._body_then(block, "")
            self._show_variables(end, None if self._function.frame_size else end)
            self._describe(end)
            self._out.add(*(frame_code.epilogue(self._function) if end.op == "return" else [_text(end)]))

    def write(self) -> None:
        function = self._function
        out = self._out
        out.add(".cfi_startproc")
        out.locate(function.location)
        self._describe()
        if function.other_copy:
            branch = "brnz" if function.supervisor else "brz"
            out.add(f"{branch} {WORKER_BASE}, {symbol(function.other_copy)}")
        out.add(*frame_code.prologue(function))
        entry, *others = function.blocks
        kept = {_destination(block) for block in others}
        order = [
            entry,
            *sorted((block for block in others if block in kept), key=lambda block: block.is_cold),
        ]
        for block, following in itertools.zip_longest(order, order[1:]):
            self._block(block, following)
        for block in self._long_loops:
            self._long_loop(block)
        out.locate(function.location)
        out.show(0)
        self._describe()
        out.add(*frame_code.overflow_code(function))
        out.mark(NO_TRAITS)


def write_function(function: Function, listing: Listing, tracker: Tracker | None) -> None:
    """From the label of the entry to the last instruction, in a section that is open already."""
    name = symbol(function.name)
    listing.add(f".{function.mode}", ".allow_optimizations", ".pad_repeats")
    listing.add(f".type {name}, @function", name + ":")
    _Writer(function, listing, tracker).write()
    calls_anything = any(
        each.op == "call" and type(each.uses[0]) is not Address for each in function.instructions()
    )
    usage = "unknown" if function.moves_stack or calls_anything else f"{function.frame_size}, own"
    listing.add(f".size {name}, . - {name}", f".stack_usage {name}, {usage}")
