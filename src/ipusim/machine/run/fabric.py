"""The exchange fabric. A word is delivered because two tiles count cycles alike, and for no other reason.

No word arrives sooner than 18 cycles after it is read, so each pair of partner tiles can be stepped through a
window of 16 cycles by itself, against the history of the other tiles' buses.
"""

from collections.abc import Sequence
from typing import Any

from ipusim.arch import geometry, memory
from ipusim.arch.target import TILES_PER_CHIP, WORKERS
from ipusim.machine.core.probe import Probe
from ipusim.machine.core.setup import Setup
from ipusim.machine.host import jit
from ipusim.machine.host.builder import Builder, Module
from ipusim.machine.host.ir import I1, I32, I64, PTR, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.semantics.exchange import FLAGS_MASK, FLAGS_SHIFT, item_size, set_mux
from ipusim.machine.state import watermark
from ipusim.machine.state.codes import Status, Stop
from ipusim.machine.state.faults import Fault
from ipusim.machine.state.records import BUS_HISTORY, CHIP, NEVER, SUPERVISOR, tile_of

WINDOW = 16
LONGEST_LATENCY = 164
_PATIENCE = 256  # Cycles of silence after which tiles that compute go back to the host's threads.
_POINTER = 1  # A value of `PORT.pic`, as is the next.
_FORMAT = 2
_PAIRED_MUX = 2  # A value of `PORT.xpic`.
_WESTWARD_FORMAT = 2


def _element(address: Value) -> Value:
    return address // memory.BANK_SIZE | address.ge(memory.INTERLEAVED_BASE).to(I32)


def _is_item(address: Value, size: Value | int) -> Value:
    return (address - memory.BASE).lt(memory.SIZE) & (address & size - 1).eq(0)


class _Tile:
    """One tile in a function that returns, if the host must attend to a tile, its number plus one."""

    def __init__(self, chip: Record, number: Value, probes: Sequence[type[Probe]] = ()) -> None:
        self.b = chip.b
        self.chip = chip
        self.number = number
        self._probes = probes
        self.record = tile_of(chip, number)
        self.port = self.record.member("port")
        self.supervisor = self.record.member(("contexts", SUPERVISOR))

    @property
    def timed(self) -> Value:
        return self.supervisor["status"].eq(Status.TIMED)

    @property
    def lagging(self) -> Value:
        paused = self.chip["stops", self.number].le(Stop.PAUSED)
        return paused & self.chip["clocks", self.number].lt(self.chip["horizon"])

    @property
    def next_event(self) -> Value:
        port = self.port
        return self.timed.select(port["emits"].ne(0).select(port["start"], port["control_cycle"]), NEVER)

    @property
    def listens(self) -> Value:
        return self.port["speaker"].ne(0) | self.port["changes_heard"].ne(self.port["changes_made"])

    def fault_if(self, condition: Value, fault: Fault, cycle: Value, address: Value | int = 0) -> None:
        with self.b.when(condition, likely=False):
            record = self.record
            supervisor = self.supervisor
            record["fault"] = fault.code
            record["fault_address"] = address
            record["current"] = SUPERVISOR + 1
            supervisor["pc"] = self.timed.select(self.port["pc"], supervisor["pc"])
            record["word"] = self.b.load(self.b.offset(record.pointer, supervisor["pc"]), I32)
            self.chip["stops", self.number] = Stop.FAULTED
            self.chip["clocks", self.number] = cycle
            self.b.give(self.number + 1)

    def wake(self, cycle: Value, end: Value) -> None:
        """Run ordinary code up to the next timed instruction, or to the end of the window."""
        b = self.b
        chip = self.chip
        with b.when(self.timed & self.supervisor["clock"].le(cycle)):
            self.supervisor["status"] = Status.RUNNING
            chip["stops", self.number] = Stop.NONE
        stop = chip["stops", self.number]
        with b.when(stop.eq(Stop.NONE) | stop.eq(Stop.PAUSED) & chip["clocks", self.number].lt(end)):
            stop = b.call(chip["run_tile"], chip.pointer, self.number, end, chip["fabric_journal"])
            chip["stops", self.number] = stop
            b.give_if(stop.gt(Stop.WAITING), self.number + 1, likely=False)

    def control(self, partner: "_Tile", cycle: Value) -> None:
        b = self.b
        port = self.port
        supervisor = self.supervisor
        with b.when(port["pic"].eq(_POINTER)):
            supervisor["INCOMING_DELTA"] = port["pic_value"] * 4
        with b.when(port["pic"].eq(_FORMAT)):
            supervisor["INCOMING_FORMAT"] = port["pic_value"]
        source = port["xpic_value"]
        with b.when(port["xpic"].ne(0)):
            supervisor["INCOMING_MUX"] = source
            set_mux(self.record, cycle, source)
        with b.when(port["xpic"].eq(_PAIRED_MUX)):
            simultaneous = partner.timed & partner.port["control_cycle"].eq(cycle)
            both = simultaneous & partner.port["xpic"].eq(_PAIRED_MUX)
            self.fault_if(both | port["pic"].eq(_FORMAT), Fault.PAIRED_MUX, cycle)
            other = source.lt(TILES_PER_CHIP).select(source ^ 2, source)
            supervisor["INCOMING_MUXPAIR"] = partner.supervisor["INCOMING_MUX"] = other
            set_mux(partner.record, cycle + 1, other)

    def send(self, partner: "_Tile", cycle: Value) -> None:
        b = self.b
        port = self.port
        supervisor = self.supervisor
        flags = supervisor["EXCHANGE_CTL"] >> FLAGS_SHIFT & FLAGS_MASK
        address = supervisor["OUTGOING_BASE"] + supervisor["OUTGOING_DELTA"]
        size = item_size(flags)
        supervisor["OUTGOING_DELTA"] += size
        with b.when((flags & (geometry.EAST | geometry.WEST)).ne(0)):
            self.fault_if(~_is_item(address, 1), Fault.UNMAPPED, cycle, address)
            self.fault_if(~_is_item(address, size), Fault.MISALIGNED, cycle, address)
            self.fault_if(self._is_fetched(address), Fault.SEND_FETCH_CONFLICT, cycle, address)
            port["sent_until"] = cycle + 1
            port["sent_address"] = address
            self.chip["quiet_from"] = self.chip["quiet_from"].max(cycle + LONGEST_LATENCY + 1)
            self._drive(self, cycle, address, flags)
            with b.when(size.eq(8)):
                self._drive(partner, cycle, address + 4, flags)

    def _is_fetched(self, address: Value) -> Value:
        pc = self.port["pc"]
        return _element(address).eq(_element(pc)) | _element(address).eq(_element(pc + memory.FETCH_AHEAD))

    def _drive(self, owner: "_Tile", cycle: Value, address: Value, flags: Value) -> None:
        slot = owner.port.member(("bus", cycle % BUS_HISTORY))
        slot["cycle"] = cycle + self.chip["phase"]
        slot["flags"] = flags
        slot["word"] = self.b.load(self.b.offset(self.record.pointer, address), I32)
        for probe in self._probes:
            probe.word_sent(owner.record, cycle, address, self.number)

    def _follow_mux(self, cycle: Value) -> None:
        """Take in the changes of the mux that have reached memory."""
        b = self.b
        port = self.port
        receiver: Any = self.supervisor["TILE_ID"]  # The formulas of `geometry` work on generated values too.
        delay = geometry.store_latency(receiver)
        with b.loop() as loop:
            waiting = (port["changes_made"] - port["changes_heard"]).min(BUS_HISTORY)
            loop.leave_if(waiting.eq(0))
            change = port.member(("changes", (port["changes_made"] - waiting) % BUS_HISTORY))
            loop.leave_if((change["cycle"] + delay.to(I64)).gt(cycle))
            port["changes_heard"] = port["changes_made"] - waiting + 1
            port["speaker"] = 0
            sender: Any = change["source"]
            with b.when(sender.lt(TILES_PER_CHIP)):
                logical = self.chip["logical_ids", sender]
                port["speaker"] = (logical & ~1).lt(self.chip["tile_count"]).select(logical + 1, 0)
                port["lag"] = geometry.mux_latency(sender, receiver) + delay
                westward = geometry.displacement(sender, receiver).slt(0)
                port["direction"] = westward.select(geometry.WEST, geometry.EAST)
            for probe in self._probes:
                probe.mux_switched(self.record, change["cycle"] + delay.to(I64))

    def hear(self, cycle: Value) -> tuple[Value, Value]:
        """The word that reaches memory in this cycle, and whether there is one."""
        b = self.b
        port = self.port
        self._follow_mux(cycle)
        word = b.variable(b.constant(I32, 0))
        valid = b.variable(b.constant(I1, 0))
        with b.when(port["speaker"].ne(0)):
            sent = cycle - port["lag"].to(I64)
            slot = _Tile(self.chip, port["speaker"] - 1).port.member(("bus", sent % BUS_HISTORY))
            word.set(slot["word"])
            valid.set(slot["cycle"].eq(sent + self.chip["phase"]) & (slot["flags"] & port["direction"]).ne(0))
            for probe in self._probes:
                with b.when(valid.get()):
                    probe.word_heard(self.record, sent)
        return word.get(), valid.get()

    def store(self, cycle: Value, item: Value) -> None:
        supervisor = self.supervisor
        port = self.port
        size = item.type.size
        address = supervisor["INCOMING_BASE"] + supervisor["INCOMING_DELTA"]
        sending = port["sent_until"].eq(cycle + 1) & _element(port["sent_address"]).eq(_element(address))
        working = self.b.constant(I1, 0)
        for number in range(WORKERS):
            worker = self.record.member(("contexts", number))
            working |= worker["status"].eq(Status.RUNNING) | worker["clock"].gt(cycle)
        for condition, fault in (
            (~_is_item(address, size), Fault.RECEIVE_UNMAPPED),
            (sending, Fault.RECEIVE_SEND_CLASH),
            (self.timed & self._is_fetched(address), Fault.RECEIVE_FETCH_CLASH),
            (working & self.record["busy_since"].le(cycle), Fault.RECEIVE_WITH_WORKERS),
        ):
            self.fault_if(condition, fault, cycle, address)
        self.b.store(self.b.offset(self.record.pointer, address), item)
        watermark.note_write(self.record, address)
        for probe in self._probes:
            probe.item_received(self.record, cycle, address, size)
        supervisor["INCOMING_DELTA"] += size


def _receive(pair: list[_Tile], cycle: Value) -> None:
    b = cycle.b
    words, valid = zip(*(tile.hear(cycle) for tile in pair), strict=True)
    old_words = [tile.port["word"] for tile in pair]
    old_valid = [tile.port["valid"].ne(0) for tile in pair]
    for member, tile in enumerate(pair):
        recent = tile.port["formats", 0]
        settled = tile.port["formats", 1]
        with b.when((recent | settled).eq(0) & valid[member]):
            tile.store(cycle, words[member])
        with b.when(settled.ne(0), likely=False):
            # One partner hears its half of an item a cycle before the other.
            side = geometry.coordinates(tile.supervisor["TILE_ID"]).side
            high_first = side.ne(settled.eq(_WESTWARD_FORMAT).to(I32))
            with b.when(high_first.select(old_valid[1] & valid[0], old_valid[0] & valid[1])):
                tile.store(cycle, high_first.select(words[0].join(old_words[1]), old_words[0].join(words[1])))
        tile.port["formats"] = tile.supervisor["INCOMING_FORMAT"].join(recent)
        tile.port["word"] = words[member]
        tile.port["valid"] = valid[member].to(I32)


def _define_pair(module: Module, setup: Setup) -> Builder:
    """Step two partners from `CHIP.cycle` to the end of the window."""
    b = Builder(module, "step_pair", (PTR, I32))
    chip = Record(b.arguments[0], CHIP)
    pair = [_Tile(chip, b.arguments[1] + member, setup.probes) for member in range(2)]
    end = chip["window"] + WINDOW
    in_flight = chip["window"].lt(chip["quiet_from"])
    busy = b.constant(I1, 0)
    for tile in pair:
        tile.wake(chip["cycle"], end)
        busy |= tile.next_event.lt(end) | tile.listens & in_flight
    with b.when(busy), b.loop() as loop:
        cycle = chip["cycle"]
        loop.leave_if(cycle.ge(end))
        for tile in pair:
            tile.wake(cycle, end)
        for tile, partner in (pair, pair[::-1]):
            with b.when(tile.timed & tile.port["control_cycle"].eq(cycle), likely=False):
                tile.control(partner, cycle)
            with b.when(tile.timed & tile.port["emits"].ne(0) & tile.port["start"].le(cycle)):
                tile.send(partner, cycle)
        _receive(pair, cycle)
        chip["cycle"] = cycle + 1
    for tile in pair:
        chip["next_event"] = chip["next_event"].min(tile.next_event)
        chip["lagging"] |= tile.lagging.to(I32)
    b.give(0)
    return b


def define_fabric(module: Module, name: str, setup: Setup) -> None:
    """Runs the fabric for at most `budget` windows, until it is quiet or reaches the horizon.

    Returns 0, or the number plus one of a tile that the host must attend to before it calls again.
    """
    step_pair = _define_pair(module, setup)
    b = Builder(module, name, (PTR, I32))
    chip = Record(b.arguments[0], CHIP)
    result = b.variable(b.constant(I32, 0))
    done = b.label()
    with jit.flushing_denormals(b):
        with b.each(b.arguments[1]):
            b.jump_if(chip["window"].ge(chip["horizon"]), done)
            with b.loop() as pairs:
                pairs.leave_if(chip["pair"].ge(chip["pair_count"]))
                result.set(b.call(step_pair, chip.pointer, chip["pairs", chip["pair"]]))
                b.jump_if(result.get().ne(0), done, likely=False)
                chip["pair"] += 1
                chip["cycle"] = chip["window"]
            end = chip["window"] + WINDOW
            event = chip["next_event"]
            lagging = chip["lagging"].ne(0)
            quiet = end.ge(chip["quiet_from"])
            skips = quiet & ~lagging & event.ne(NEVER)
            chip["window"] = chip["cycle"] = skips.select(event.min(chip["horizon"]).max(end), end)
            chip["pair"] = 0
            chip["next_event"] = NEVER
            chip["lagging"] = 0
            b.jump_if(quiet & ~skips & event.gt(end + _PATIENCE), done)
        b.begin(done)
    b.give(result.get())
