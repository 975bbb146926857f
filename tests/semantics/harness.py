"""Runs a few instructions over many inputs, on the interpreter and on the translator."""

from typing import NamedTuple

import numpy as np
import pytest

from ipusim.arch.target import Target
from ipusim.assembler import assemble
from ipusim.errors import TileFault
from ipusim.isa import forms_of
from ipusim.machine.chip import Chip

ENGINES = ("never", "always")
CODE, WORKER_CODE, DATA, INPUTS, OUTPUTS = 0x4C000, 0x4E000, 0x60000, 0x90000, 0xB0000
INVALID, DIVIDE, OVERFLOW, STOCHASTIC, NANOO = 1, 2, 4, 1 << 19, 1 << 20
SEED = "ldconst $a0, 0x12345678; uput $PRNG_SEED, $a0"

TESTED = set()


def covers(mnemonics):
    """Declare the mnemonics that a test checks."""
    TESTED.update(mnemonics.split() if isinstance(mnemonics, str) else mnemonics)
    return lambda test: test


def each(mnemonics):
    """Run a test for each mnemonic."""
    covers(mnemonics)
    return pytest.mark.parametrize("mnemonic", mnemonics.split() if isinstance(mnemonics, str) else mnemonics)


def each_form(mnemonics):
    """Run a test for each row of the table that has one of the mnemonics."""
    names = mnemonics.split() if isinstance(mnemonics, str) else list(mnemonics)
    covers(names)
    return pytest.mark.parametrize("form", [form for name in names for form in forms_of(name)], ids=repr)


def launch(engine, worker, supervisor="", memory=None, control=0):
    """The tile after the supervisor has run its lines, and then worker 0 its own."""
    chip = Chip(Target("ipu21", tiles=1), translate=engine, threads=1)
    tile = chip.tile(0)
    start = f"setzi $m0, {WORKER_CODE}; run $m0, $mzero, 0; sync 2; br $lr"
    for address, text, mode in (
        (CODE, f"{supervisor}\n{start}", "supervisor"),
        (WORKER_CODE, f"{worker}\nexitz $mzero", "worker"),
    ):
        tile.write(address, np.frombuffer(assemble(text, "ipu21", mode, address), np.uint8))
    for address, array in (memory or {}).items():
        tile.write(address, array)
    tile.csr["FP_ICTL"] = control
    chip.call({0: CODE}, max_cycles=10**9)
    return tile


def outcomes(*arguments, **options):
    return [launch(engine, *arguments, **options) for engine in ENGINES]


def fault_kind(*arguments, **options):
    kinds = set()
    for engine in ENGINES:
        with pytest.raises(TileFault) as raised:
            launch(engine, *arguments, **options)
        kinds.add(raised.value.kind)
    (kind,) = kinds
    return kind


def words(array):
    """Each row's bytes as 32-bit words."""
    array = np.ascontiguousarray(array)
    return array.reshape(len(array), -1).view(np.uint32)


class Result(NamedTuple):
    words: np.ndarray  # A row for each row of input.
    flags: np.ndarray

    def view(self, dtype):
        return np.ascontiguousarray(self.words).view(dtype)


def _span(name):
    first, _, last = name[1:].partition(":")
    return range(int(first), int(last or first) + 1)


def _moves(operation, name, pointer, offset):
    """Loads or stores for the registers `name`, at an even offset in words."""
    if name[0] == "a" and len(_span(name)) > 1:
        pairs = enumerate(_span(name)[::2], offset // 2)
        return [f"{operation}64 $a{number}:{number + 1}, {pointer}, {at}" for at, number in pairs]
    return [
        f"{operation}32 ${name[0]}{number}, {pointer}, {at}" for at, number in enumerate(_span(name), offset)
    ]


def _layout(names):
    offsets = np.cumsum([0] + [len(_span(name)) + len(_span(name)) % 2 for name in names])
    return list(zip(names, offsets.tolist(), strict=False)), int(offsets[-1])


def evaluate(steps, inputs, outputs, rows=None, prologue="", engines=ENGINES, **options):
    """For each row: fill the registers that `inputs` names, run a step, and collect those of `outputs`.

    `steps` is assembly text, or a list of texts that take turns. It may use all but $m9 to $m11.
    """
    steps, outputs = [steps] if isinstance(steps, str) else steps, outputs.split()
    rows = rows or len(next(iter(inputs.values())))
    (sources, width), (results, used) = _layout(inputs), _layout(outputs)
    height = used + 2  # The flags follow the results.
    table = np.zeros((rows, width), np.uint32)
    for name, offset in sources:
        table[:, offset : offset + len(_span(name))] = words(inputs[name])
    lines = [
        prologue,
        f"setzi $m9, {INPUTS}; setzi $m10, {OUTPUTS}; setzi $m11, {rows // len(steps) - 1}; 1:",
    ]
    for step in steps:
        lines += [line for name, offset in sources for line in _moves("ld", name, "$m9", offset)]
        lines += [step, *(line for name, offset in results for line in _moves("st", name, "$m10", offset))]
        lines += ["uget $a7, $FP_STS; uput $FP_CLR, $a7", *_moves("st", "a7", "$m10", used)]
        lines += [f"add $m9, $m9, {4 * width}; add $m10, $m10, {4 * height}"]
    memory = {INPUTS: table.ravel(), **options.pop("memory", {})}
    text = "\n".join([*lines, "brnzdec $m11, 1b"])
    first, *others = (
        launch(engine, text, memory=memory, **options).read(OUTPUTS, rows * height, np.uint32)
        for engine in engines
    )
    for other in others:
        np.testing.assert_array_equal(other, first, "the translator differs from the interpreter")
    columns = [offset + lane for name, offset in results for lane in range(len(_span(name)))]
    return Result(first.reshape(rows, height)[:, columns], first[used::height])


def _name(operand, first):
    return f"{operand.file}{first}" + (f":{first + operand.count - 1}" if operand.count > 1 else "")


def apply(form, *sources, **options):
    """Run one form, or a mnemonic's first, whose first operand is its result. An immediate is a number."""
    form = forms_of(form)[0] if isinstance(form, str) else form
    values, inputs = [4], {}
    for position, (operand, source) in enumerate(zip(form.operands[1:], sources, strict=True)):
        values.append(2 * position if operand.file else source)
        if operand.file:
            inputs[_name(operand, 2 * position)] = source
    return evaluate(f".long {form.encode(values)}", inputs, _name(form.operands[0], 4), **options)
