"""Confine each block under a `region` constraint to one region, by colouring the graph that they form."""

import numpy as np

from ipusim.arch import memory
from ipusim.arrays import Ints, ints, join, number_distinct, totals
from ipusim.lowering.requests import Requests, Separations

_LOW = ints([region.start for region in memory.REGIONS])
_HIGH = ints([region.stop for region in memory.REGIONS])


def _components(first: Ints, second: Ints, count: int) -> Ints:
    """The least node that each node is joined to."""
    label = np.arange(count)
    while (apart := label[first] != label[second]).any():
        ends = label[first[apart]], label[second[apart]]
        np.minimum.at(label, np.maximum(*ends), np.minimum(*ends))
        while (label != label[label]).any():
            label = label[label]
    return label


def choose_regions(requests: Requests, separations: Separations) -> Requests:
    """Blocks whose constraints contradict each other get an empty range."""
    rules = separations.take(separations.is_region != 0)
    if not len(rules.block):
        return requests
    firsts, member = number_distinct(rules.block)
    blocks = rules.block[firsts]
    _, rule = number_distinct(rules.side // 2)
    # Node 2i + r says that block i lies in region r. Those of a rule say where its first side lies.
    anchor = 2 * (len(blocks) + rule) + rules.side % 2
    label = _components(join([2 * member, 2 * member + 1]), join([anchor, anchor ^ 1]), int(anchor.max()) + 2)
    choice = label[: 2 * len(blocks)].reshape(-1, 2)

    own = requests.take(blocks)
    low, high = np.maximum(own.low[:, None], _LOW), np.minimum(own.high[:, None], _HIGH)
    impossible = totals(choice.ravel(), (high - low < own.size[:, None]).ravel(), len(label))
    bytes_in_smaller = totals(choice[:, 0], own.size, len(label))
    strain = (impossible * (int(own.size.sum()) + 1) + bytes_in_smaller)[choice]
    region = ints(
        (strain[:, 1] < strain[:, 0]) | ((strain[:, 1] == strain[:, 0]) & (choice[:, 1] < choice[:, 0]))
    )

    result = requests._replace(low=requests.low.copy(), high=requests.high.copy())
    each = np.arange(len(blocks))
    result.low[blocks] = low[each, region]
    result.high[blocks] = np.where(choice[:, 0] == choice[:, 1], low[each, region], high[each, region])
    return result
