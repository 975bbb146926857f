"""The excuses for accesses that look like races: spinning, reading ahead, and clearing together.

The compiler says which instructions are hand-written and which accesses are volatile. No others get one.
"""

from ipusim.arch.registers import ZEROS
from ipusim.isa import Kind
from ipusim.machine.state.probe_records import Site
from ipusim.sanitizer.flow import Flow, Operation
from ipusim.sanitizer.waiting import Waiting

_BESIDE = 32  # Bytes of code.
_MOST_STEPS = 4000


def excuse_of_load(flow: Flow, pc: int) -> int:
    """As `Site` flags."""
    if Waiting(flow).spins(pc):
        return Site.SPINS
    if not flow.is_hand_written(pc):
        return 0
    return Site.READS_AHEAD | Site.MAY_DISCARD if _may_discard(flow, pc) else Site.READS_AHEAD


def excuse_of_store(flow: Flow, pc: int) -> int:
    """A store of a zero register in, or beside, a hand-written loop of such stores has one.

    Workers share such a loop, and all clear its last word. Any order leaves the same.
    """
    nearby = {at: flow.main(at) for at in range(pc - _BESIDE, pc + _BESIDE, 4)}
    clears = {at: store for at, store in nearby.items() if _only_clears(store)}
    if flow.is_hand_written(pc) and pc in clears and any(store.stepped for store in clears.values()):
        return Site.CLEARS
    return 0


def _only_clears(operation: Operation) -> bool:
    return operation.stores and not operation.loads and operation.operands[0] in ZEROS


def _ends_hand_written_code(flow: Flow, pc: int) -> bool:
    kinds = flow.main(pc).kinds
    if kinds & (Kind.INDIRECT | Kind.CALL):
        return flow.is_hand_written(pc)
    return Kind.EXIT in kinds


def _may_discard(flow: Flow, load: int) -> bool:
    """Whether a value goes unused on some way to the end that takes no more passes of its loop."""
    loaded = frozenset(flow.main(load).results)
    pending = [(pc, loaded) for pc in flow.successors(load)]
    seen = set(pending)
    while pending and len(seen) < _MOST_STEPS:
        pc, tainted = pending.pop()
        if not tainted or _ends_hand_written_code(flow, pc):
            return True
        operations = flow.operations(pc)
        direct = [each for each in operations if Kind.PIPELINED not in each.kinds]
        spoiled = [each for each in direct if not tainted.isdisjoint(each.operands)]
        if any(not each.results or each.loads for each in spoiled):
            continue
        tainted -= {register for each in operations for register in each.results}
        tainted |= {register for each in spoiled for register in each.results}
        targets = flow.successors(pc)
        onward = {(at, tainted) for at in targets if at > min(pc, load) or len(targets) == 1} - seen
        seen |= onward
        pending += onward
    return False
