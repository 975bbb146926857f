"""What every rank does: it holds its share of each engine's chips, and carries out rank 0's orders."""

import contextlib
import dataclasses
import functools
import pickle
import time
from collections.abc import Callable, Iterator
from typing import Any

from ipusim.errors import Error
from ipusim.machine.chip import usable_cores
from ipusim.ranks.network import Network, Tag
from ipusim.ranks.orders import Order, Printed
from ipusim.runtime.crew import Crew, Post, Printer
from ipusim.runtime.footprint import check_room
from ipusim.runtime.messages import Done, Faulted, Meeting, NeedsHost, Outcome

_LOOKING_INTERVAL = 0.02  # Seconds between looks for an order to stop.
_LONG_ROUND = 1.0  # Seconds after which printed lines are shown without waiting for their turn.


def _part_for(outcome: Outcome, chips: range) -> Outcome:
    match outcome:
        case Meeting() if outcome.parcels:
            parcels = {chip: each for chip, each in outcome.parcels.items() if chip in chips}
            return dataclasses.replace(outcome, parcels=parcels)
        case NeedsHost():
            return NeedsHost(outcome.step, [])
        case Done():
            return Done(outcome.cost, ())
    return outcome


class Rank(Post):
    def __init__(self, network: Network) -> None:
        self._network = network
        self._others = [rank for rank in range(network.size) if rank != network.rank]
        self.crews: dict[int, Crew] = {}
        self.show: Callable[[Printed], None] = functools.partial(network.send, 0, Tag.TEXT)
        self.is_told_to_stop: Callable[[], bool] = lambda: False
        self._engine = self._orders = 0  # That of the order at hand, and how many there have been.
        self._printed: list[Printed] = []
        self._looked = self._round_began = 0.0

    def follow(self) -> None:
        """For all but rank 0."""
        network = self._network
        while (order := network.receive(0, Tag.ORDER)).verb != "quit":
            with self._looking():
                network.send(0, Tag.RESULT, self._carry_out(order))
            network.flush()

    @contextlib.contextmanager
    def _looking(self) -> Iterator[None]:
        self._network.while_waiting = self._look
        yield
        self._network.while_waiting = lambda: None

    def lead(self, order: Order) -> dict[int, Any] | Error:
        """For rank 0: the results of all chips."""
        network = self._network
        for rank in self._others:
            network.send(rank, Tag.ORDER, self._order_for(order, rank))
        results = []
        if order.verb != "quit":
            with self._looking():
                results.append(self._carry_out(self._order_for(order, 0)))
                results += [network.receive(rank, Tag.RESULT) for rank in self._others]
        network.flush()
        for result in results:
            if isinstance(result, Error):
                return result
        return {chip: each for result in results for chip, each in result.items()}

    def _order_for(self, order: Order, rank: int) -> Order:
        if order.by_chip is None:
            return order
        chips = self._network.share_of(self.crews[order.engine].executable.chips, rank)
        return order._replace(by_chip={chip: each for chip, each in order.by_chip.items() if chip in chips})

    def _carry_out(self, order: Order) -> Any:
        self._engine, self._orders, self._round_began = order.engine, self._orders + 1, time.monotonic()
        arguments = order.arguments if order.by_chip is None else (order.by_chip,)
        if order.verb == "start":
            arguments += (Printer(*(functools.partial(self._hold, is_shown=each) for each in (False, True))),)
        try:
            if order.verb == "open":
                self.crews[order.engine] = self._open(*arguments)
            elif order.verb != "close":
                return getattr(self.crews[order.engine], order.verb)(*arguments) or {}
            elif order.engine in self.crews:
                self.crews.pop(order.engine).close()
        except Error as error:
            return error
        return {}

    def _open(self, pickled: bytes) -> Crew:
        network, (executable, options, tools) = self._network, pickle.loads(pickled)
        check_room(
            executable,
            tools,
            sum(len(network.share_of(executable.chips, each)) for each in network.neighbours),
        )
        if options.threads is None:
            options = dataclasses.replace(options, threads=max(1, usable_cores() // len(network.neighbours)))
        crew = Crew(executable, options, tools, self)
        for runner in crew.runners.values():
            runner.now_and_then = self._look
        return crew

    # During a run

    def _hold(self, text: str, is_shown: bool) -> None:
        self._printed.append(Printed(text, is_shown))

    def _look(self) -> None:
        if (now := time.monotonic()) < self._looked + _LOOKING_INTERVAL:
            return
        self._looked, is_stopped = now, self.is_told_to_stop()
        if is_stopped:
            self._stop_later_ranks()
        # One that comes after its order has been carried out is stale.
        if (
            self._orders in list(self._network.arrived(Tag.STOP)) or is_stopped
        ) and self._engine in self.crews:
            self.crews[self._engine].stop()
        for printed in self._network.arrived(Tag.TEXT):
            self.show(printed)
        if now > self._round_began + _LONG_ROUND:
            for printed in filter(lambda each: each.is_shown, self._printed):
                self.show(printed)
            self._printed = [each for each in self._printed if not each.is_shown]

    def _stop_later_ranks(self) -> None:
        """One process would never have come to their chips."""
        for rank in range(self._network.rank + 1, self._network.size):
            self._network.send(rank, Tag.STOP, self._orders)

    def share_of(self, chips: int) -> range:
        return self._network.share_of(chips, self._network.rank)

    def swap(self, outcomes: dict[int, Outcome], chips: int) -> dict[int, Outcome]:
        network, printed, self._printed = self._network, self._printed, []
        if any(isinstance(each, Faulted) for each in outcomes.values()):
            self._stop_later_ranks()
        letters = []
        for rank in range(network.size):
            share = network.share_of(chips, rank)
            letters.append(
                ({chip: _part_for(each, share) for chip, each in outcomes.items()}, [] if rank else printed)
            )
            if rank != network.rank:
                network.send(rank, Tag.ROUND, letters[-1])
        all_outcomes: dict[int, Outcome] = {}
        for rank in range(network.size):
            theirs, texts = letters[rank] if rank == network.rank else network.receive(rank, Tag.ROUND)
            if texts and not any(isinstance(each, Faulted) for each in all_outcomes.values()):
                for each in (*network.arrived(Tag.TEXT), *texts):
                    self.show(each)
            all_outcomes |= theirs
        network.flush()
        self._round_began = time.monotonic()
        return all_outcomes
