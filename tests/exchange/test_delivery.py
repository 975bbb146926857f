"""Planned rows on the timed fabric deliver exactly their words and touch nothing else."""

import numpy as np
import pytest

import ipusim
from ipusim import program
from ipusim.exchange import Message, PlanError, plan

DATA, END = 0x54000, 0xE8000  # The rows lie below the data.
LENGTHS = {
    "tiny": [1, 1, 1, 2, 3],  # Controls in neighbouring cycles.
    "near the store latency": [*range(50, 100)],  # Both controls in one cycle.
    "mixed": [1, 2, 7, 63, 64, 65, 128, 129, 300],
    "long": [1, 64, 4096, 4097, 4160, 4161, 9000],  # More than one instruction can count.
}


def random_messages(rng, tiles, count, lengths, shared_elements):
    """Each tile's memory is dealt out from below, so that no destination overlaps anything."""
    free = {(tile, "source"): DATA for tile in tiles}
    free |= {(tile, "destination"): 0xA0000 for tile in tiles}

    def allot(tile, role, words):
        key = (tile, "source" if shared_elements else role)
        address = free[key] + 4 * int(rng.choice([0, 0, 1, 5]))
        free[key] = address + 4 * words
        return address

    messages = []
    for _ in range(count):
        sender, *receivers = rng.permutation(tiles)[: rng.choice([2, 2, 2, 3, 5])].tolist()
        words = int(rng.choice(lengths))
        destinations = [allot(tile, "destination", words) for tile in receivers]
        messages.append(Message(sender, receivers, allot(sender, "source", words), destinations, words))
    return messages


def words(address, count):
    return slice((address - DATA) // 4, (address - DATA) // 4 + count)


@pytest.fixture(scope="module")
def chip():
    """Shared, so that each plan also starts from the state that the last one left."""
    return ipusim.Chip(ipusim.Target("ipu21"))


def check_delivery(chip, messages, tiles, rng, end=END, wide=False):
    expected = {tile: rng.integers(0, 2**32, (end - DATA) // 4, np.uint32) for tile in tiles}
    for tile, contents in expected.items():
        chip.tile(tile).write(DATA, contents)
    for m in messages:
        for receiver, destination in zip(m.receivers, m.destination, strict=True):
            expected[receiver][words(destination, m.count)] = expected[m.sender][words(m.source, m.count)]
    chip.call(plan(messages, wide=wide).load(chip))
    for tile, contents in expected.items():
        np.testing.assert_array_equal(chip.tile(tile).read(DATA, len(contents), np.uint32), contents)


@pytest.mark.parametrize("shared_elements", [False, True])
@pytest.mark.parametrize("kind", LENGTHS)
def test_random_messages(chip, kind, shared_elements):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        tiles = rng.choice(1472, rng.integers(2, 9), replace=False).tolist()
        count = rng.integers(1, 9 if kind == "long" else 150)
        check_delivery(chip, random_messages(rng, tiles, count, LENGTHS[kind], shared_elements), tiles, rng)


@pytest.mark.parametrize("shared_elements", [False, True])
def test_wide_messages_among_narrow_ones(chip, shared_elements):
    for seed in range(25):
        rng = np.random.default_rng(seed)
        pairs = [[2 * pair, 2 * pair + 1] for pair in rng.choice(736, 3, replace=False).tolist()]
        tiles = [tile for pair in pairs for tile in pair]
        messages = random_messages(rng, tiles, 60, LENGTHS["near the store latency"], shared_elements)
        for slot in range(20):
            senders, *others = rng.permutation(pairs).tolist()[: rng.integers(2, 4)]
            receivers, count = np.ravel(others).tolist(), 2 * int(rng.integers(64, 110))
            destinations = [0xC0000 + 1024 * slot] * len(receivers)
            messages.append(Message(rng.choice(senders), receivers, 0x90000 + 8 * slot, destinations, count))
        check_delivery(chip, messages, tiles, rng, wide=True)


def test_wide_items_take_half_the_time():
    messages = [Message(0, [10, 11], DATA, DATA, 4000)]
    assert plan(messages).cycles - plan(messages, wide=True).cycles in range(1995, 2001)


def test_a_broadcast_and_a_shuffle_on_the_whole_chip(chip):
    rng = np.random.default_rng(0)
    ring = rng.permutation(1472).tolist()
    messages = [Message(ring[i - 1], [ring[i]], DATA, [DATA + 0x4000], 70) for i in range(1472)]
    messages.append(Message(0, range(1, 1472), DATA + 400, [DATA + 0x4200] * 1471, 90))
    check_delivery(chip, messages, range(1472), rng, end=DATA + 0x4800)


def graph_of(dtype, tiles, length):
    graph = ipusim.Graph(ipusim.Target("ipu21", tiles=tiles))
    source = graph.add_variable(dtype, (tiles, length), "source")
    for tile in range(tiles):
        graph.set_tile_mapping(source[tile], tile)
    return graph, source, graph.clone(source, "destination")


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8])
def test_a_graph_runs_a_relative_plan_again_and_again(dtype):
    graph, source, destination = graph_of(dtype, 5, 21)
    # Tile 0 sends, tile 1 does both, tile 2 receives, and the others sit out.
    step = plan([Message(0, [1, 2], 4, [0, 8], 2), Message(1, 2, 0, 0, 1)], relative=True).add_to(
        graph, source, destination
    )
    engine = ipusim.Engine(graph, program.Repeat(2, program.Execute(step)))
    for seed in range(2):
        sent, expected = np.random.default_rng(seed).integers(1, 200, (2, 5, 21)).astype(dtype)
        engine.write(source, sent)
        engine.write(destination, expected)
        engine.run()
        sent_bytes, expected_bytes = sent.view(np.uint8), expected.view(np.uint8)
        expected_bytes[1, :8] = expected_bytes[2, 8:16] = sent_bytes[0, 4:12]
        expected_bytes[2, :4] = sent_bytes[1, :4]
        np.testing.assert_array_equal(engine.read(destination), expected)


def test_a_plan_that_does_not_suit_the_tensors_adds_nothing():
    graph, source, destination = graph_of(np.float32, 2, 8)
    with pytest.raises(PlanError, match="relative=True"):
        plan([Message(0, 1, DATA, DATA, 1)]).add_to(graph, source, destination)
    too_long = plan([Message(0, 1, 0, 16, 5)], relative=True)
    with pytest.raises(PlanError, match=r"reaches byte 36 of the destination on tile 1.* has 32 bytes"):
        too_long.add_to(graph, source, destination)
    with pytest.raises(PlanError, match="needs a destination on tile 1"):
        too_long.add_to(graph, source, {0: destination[0]})
    assert not graph.compute_sets
