"""The generated scheduler and fabric as Python callables, which release the GIL."""

import ctypes
import functools
from collections.abc import Callable

from ipusim.machine.core.setup import Setup
from ipusim.machine.host import jit
from ipusim.machine.run.orders import define_orders
from ipusim.machine.run.sharing import define_sharing

Fabric = Callable[[int, int], int]  # Of the chip's address and a budget.
Scheduler = Callable[[int, int, int], int]  # Of those, and the address of the thread's journal.
_FABRIC = ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint64] * 2)
_SCHEDULER = ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint64] * 3)


@functools.cache
def scheduler(setup: Setup) -> tuple[Scheduler, int, int]:
    """The function that runs the active tiles, its address, and that of the one that runs a single tile."""
    key = jit.key_for("scheduler", setup)
    generate = functools.partial(define_sharing, key=key, setup=setup)
    address = jit.load(key, generate)
    return _SCHEDULER(address), address, jit.load(key, generate, "_tile")


@functools.cache
def orders() -> tuple[Callable[..., int], Callable[..., int]]:
    """The functions of `define_orders`."""
    key = jit.key_for("orders")
    generate = functools.partial(define_orders, key=key)
    follow = ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_uint64] * 5)
    return follow(jit.load(key, generate)), _FABRIC(jit.load(key, generate, "_help"))


@functools.cache
def fabric(setup: Setup) -> Fabric:
    from ipusim.machine.run.fabric import define_fabric

    key = jit.key_for("fabric", setup)
    return _FABRIC(jit.load(key, functools.partial(define_fabric, name=key, setup=setup)))
