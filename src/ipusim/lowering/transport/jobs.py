"""Copies within a tile, as the jobs of the copy vertex, and the cycles and bytes that those take."""

from typing import Any, NamedTuple

import numpy as np

from ipusim.arch import copy_vertex, timing
from ipusim.arch.copy_vertex import Routine
from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.target import WORKERS
from ipusim.arrays import Ints, changes, ints, join, ramp, totals
from ipusim.lowering.transport.traffic import WORD, Copies

ALL_WORKERS = WORKERS
_PAIR = 8


class Jobs(NamedTuple):
    """Steps are in bytes, between items at the source and between units at the destination."""

    launch: Ints  # A move and a tile, as one number.
    routine: Ints
    source: Ints
    destination: Ints
    units: Ints
    source_step: Ints
    destination_step: Ints
    worker: Ints

    def take(self, jobs: Any) -> "Jobs":
        return Jobs(*(column[jobs] for column in self))


def _lowest_bit(values: Ints) -> Ints:
    return values & -values


def _items(copies: Copies, tiles: int) -> tuple[Ints, Jobs]:
    """Each as items of 1, 2, 4 or 8 bytes, with their size. What is unbroken counts as halves or bytes."""
    _, _, source, destination, size, count, source_step, destination_step = copies
    is_unbroken = (count == 1) | (source_step == size) & (destination_step == size)
    ends = source | destination
    item = _lowest_bit(
        np.where(is_unbroken, ends | size * count | 2, ends | size | source_step | destination_step | _PAIR)
    )
    items = Jobs(
        copies.move * tiles + copies.receiver,
        item,
        source % TILE_STRIDE,
        destination % TILE_STRIDE,
        np.where(is_unbroken, size * count // item, count),
        np.where(is_unbroken, item, source_step),
        np.where(is_unbroken, item, destination_step),
        np.zeros_like(item),
    )
    if (is_wider := ~is_unbroken & (size > item)).any():
        run, part = ramp(np.where(is_wider, size // item, 1))
        items, item = items.take(run), item[run]
        items = items._replace(source=items.source + part * item, destination=items.destination + part * item)
    return item, items


def _part(items: Jobs, routine: Any, skipped: Any, units: Ints, **steps: Ints) -> Jobs:
    """`units` of each, after so many items, where there are any."""
    kept = np.flatnonzero(units)
    part = items._replace(routine=np.broadcast_to(routine, units.shape), units=units, **steps).take(kept)
    skipped = np.broadcast_to(skipped, units.shape)[kept]
    return part._replace(
        source=part.source + skipped * items.source_step[kept],
        destination=part.destination + skipped * items.destination_step[kept],
    )


def _mends(mends: Jobs) -> Jobs:
    """A word belongs to one worker, since two that rewrote it at once would undo each other's work."""
    cycle = WORKERS * WORD
    is_one_word = (
        mends.destination // WORD == (mends.destination + (mends.units - 1) * mends.destination_step) // WORD
    )
    period = np.where(is_one_word, 1, cycle // np.gcd(mends.destination_step, cycle))
    job, first = ramp(np.minimum(period, mends.units))
    mends, period = mends.take(job), period[job]
    destination = mends.destination + first * mends.destination_step
    return mends._replace(
        source=mends.source + first * mends.source_step,
        destination=destination,
        units=(mends.units - first + period - 1) // period,
        source_step=mends.source_step * period,
        destination_step=mends.destination_step * period,
        worker=destination // WORD % WORKERS,
    )


def _dealt(jobs: Jobs) -> Jobs:
    """Workers share the long ones, and take the short ones in turn."""
    worker = np.full(len(jobs.units), ALL_WORKERS)
    short = np.flatnonzero(jobs.units < copy_vertex.LEAST_SHARED_UNITS)
    short = short[np.argsort(jobs.launch[short], kind="stable")]
    worker[short] = ramp(np.diff(np.flatnonzero(changes(jobs.launch[short])), append=len(short)))[1] % WORKERS
    return jobs._replace(worker=worker)


def jobs_of(copies: Copies, tiles: int) -> Jobs:
    item, items = _items(copies, tiles)
    count, is_narrow = items.units, item < WORD
    fills_words = is_narrow & (items.destination_step == item)
    head = np.where(fills_words, np.minimum(-items.destination % WORD // item, count), count * is_narrow)
    words = fills_words * (count - head) * item // WORD
    start, end = ints(items.source + head * items.source_step), ints(items.destination + head * item)
    is_straight = (items.source_step == item) & (start % WORD == 0)
    pairs = (is_straight & ((start | end) % _PAIR == 0)) * words // 2
    one = np.ones_like(item)

    gather = np.where(item == 1, Routine.GATHER_BYTES, Routine.GATHER_HALVES)
    word_steps = {
        "source_step": np.where(is_straight, WORD, items.source_step),
        "destination_step": WORD * one,
    }
    whole = [
        _part(items, np.where(item == WORD, Routine.WORDS, Routine.PAIRS), 0, count * ~is_narrow),
        _part(items, int(Routine.PAIRS), head, pairs, source_step=_PAIR * one, destination_step=_PAIR * one),
        _part(
            items,
            np.where(is_straight, Routine.WORDS, gather),
            head + pairs * _PAIR // item,
            words - 2 * pairs,
            **word_steps,
        ),
    ]
    jobs = [_dealt(Jobs(*map(join, zip(*whole, strict=True))))]
    done = head + words * WORD // item
    for skipped, units in (0, head), (done, (count - done) * is_narrow):
        if units.any():
            jobs.append(
                _mends(
                    _part(items, np.where(item == 1, Routine.MEND_BYTES, Routine.MEND_HALVES), skipped, units)
                )
            )
    return Jobs(*map(join, zip(*jobs, strict=True)))


def costs_of(jobs: Jobs, launches: int) -> tuple[Ints, Ints]:
    """For each launch: its cycles, and the bytes of its jobs. Both are zero if it has none."""
    is_shared, unit_slots = jobs.worker == ALL_WORKERS, ints(copy_vertex.UNIT_SLOTS)[jobs.routine]
    share = np.where(is_shared, -(-jobs.units // WORKERS), jobs.units)
    slots = copy_vertex.JOB_SLOTS + copy_vertex.SHARING_SLOTS * is_shared + share * unit_slots
    by_worker = totals(jobs.worker * launches + jobs.launch, slots, (WORKERS + 1) * launches).reshape(
        -1, launches
    )
    own, shared = by_worker[:WORKERS], by_worker[ALL_WORKERS]
    has_own = own.any(axis=0)
    own[-1] -= totals(jobs.launch, is_shared * (WORKERS * share - jobs.units) * unit_slots, launches)
    # Workers start a cycle apart.
    longest = (own * timing.SLOT + np.arange(WORKERS)[:, None]).max(axis=0)
    cycles = (
        copy_vertex.FIXED_CYCLES + longest + (shared + copy_vertex.OWN_LIST_SLOTS * has_own) * timing.SLOT
    )
    size = totals(jobs.launch, copy_vertex.JOB_BYTES + copy_vertex.SHARING_BYTES * is_shared, launches)
    has_jobs = size > 0
    return (
        cycles * has_jobs,
        size + copy_vertex.LAUNCH_BYTES * has_jobs + copy_vertex.OWN_LISTS_BYTES * has_own,
    )
