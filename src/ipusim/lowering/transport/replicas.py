"""Copies between replicas. One is planned as a copy to a twin of the target, and then folded onto itself."""

import dataclasses

import numpy as np

from ipusim.arch.memory import TILE_STRIDE
from ipusim.arch.target import Target
from ipusim.arrays import Ints, distinct, greatest, number_distinct, totals
from ipusim.executable.timing import Exchange, OnTile, Phase
from ipusim.lowering.transport.crossings import crossing_of
from ipusim.lowering.transport.plans import Plan
from ipusim.lowering.transport.traffic import Traffic


def with_twin(target: Target) -> Target:
    return dataclasses.replace(target, ipus=2 * target.ipus)


def to_twin(traffic: Traffic, target: Target) -> Traffic:
    runs = traffic.runs
    return traffic._replace(runs=runs._replace(destination=runs.destination + target.num_tiles * TILE_STRIDE))


def folded(plan: Plan, traffic: Traffic, target: Target, receivers: Ints) -> Plan:
    """Every tile both sends and receives, and the links carry the bytes of all replicas."""
    runs, count = traffic.runs, target.num_tiles
    sender, receiver = runs.sender // target.tiles, runs.receiver // target.tiles % target.ipus
    firsts, route = number_distinct(sender, receiver)
    senders = np.add.outer(np.arange(len(receivers)) * target.ipus, sender[firsts]).ravel()
    ends = np.add.outer(receivers * target.ipus, receiver[firsts]).ravel()
    sizes = np.tile(totals(route, runs.nbytes, len(firsts)), len(receivers))

    def fold(phase: Phase) -> Phase:
        assert isinstance(phase, OnTile | Exchange)
        tiles = distinct(phase.tiles % count)
        cycles = greatest(phase.tiles % count, phase.cycles, count)[tiles]
        if isinstance(phase, OnTile):
            return OnTile(tiles, cycles)
        return Exchange(tiles, cycles, crossing_of(tiles, senders, ends, sizes))

    row_bytes, job_bytes, buffer_bytes = (each[:count] + each[count:] for each in plan[2:])
    return Plan(tuple(map(fold, plan.phases)), True, row_bytes, job_bytes, buffer_bytes)
