"""Mistakes in hand-written rows. The right timing is that of `examples/timed_by_hand.py`."""

from pathlib import Path

import numpy as np
import pytest

import ipusim
from ipusim import exchange, program

CODELETS = Path(exchange.__file__).with_name("codelets.cpp")
SENDER = "sync 3 ; delay {wait} - 1 ; send 3, 0, {directions} ; br $lr"
RECEIVER = (
    "sync 3 ; delayxpic 0, 0, {sender} ; delayxpic 3, 0, 0x640 ; delaypic 51, 0, {to} ; delay 8 ; br $lr"
)


def exchanged(wait=33, directions=1, sender=0, to=0):
    graph = ipusim.Graph(ipusim.Target(tiles=6))
    graph.add_codelets(CODELETS)
    compute, received = graph.add_compute_set("exchange"), graph.add_variable(np.uint32, (4,), "received")
    graph.set_tile_mapping(received, 4)
    rows = {
        0: (
            "Send",
            SENDER.format(wait=wait, directions=directions),
            {"source": np.arange(1, 5, dtype=np.uint32)},
        ),
        4: ("Receive", RECEIVER.format(sender=sender, to=to), {"destination": received}),
    }
    for tile in range(6):
        vertex, row, fields = rows.get(tile, ("SitOut", None, {}))
        if row:
            fields["row"] = np.frombuffer(ipusim.assemble(row, mode="supervisor") + bytes(64), np.uint32)
        graph.add_vertex(compute, f"ipusim::exchange::{vertex}", fields, tile=tile)
    engine = ipusim.Engine(graph, program.Execute(compute), sanitize=True)
    engine.run()
    return engine.read(received).tolist()


def test_words_on_time_are_no_finding():
    assert exchanged() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    ("mistake", "tile", "message"),
    [
        ({"wait": 34}, 0, "arrive 1 cycle late at tile 4"),
        ({"wait": 42}, 0, "arrive 9 cycles late at tile 4, which has stopped listening: 4 words lost"),
        ({"wait": 31}, 0, "arrive 2 cycles early at tile 4"),
        ({"sender": 0x640}, 0, "tile 0 sends 4 words to nobody"),
        ({"directions": 2}, 0, "tile 4 listens, but lies the other way"),
        (
            {"to": 2},
            4,
            "a word from tile 0 lands at 0x[0-9a-f]+ on tile 4, outside any variable, as do 1 more",
        ),
    ],
)
def test_mistakes(mistake, tile, message):
    with pytest.raises(ipusim.TileFault, match=message) as caught:
        exchanged(**mistake)
    assert (caught.value.kind, caught.value.tile) == ("exchange", tile)
