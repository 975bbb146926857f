"""These files are made with our own schema; docs/compatibility-poplibs.md lists the real ones that load."""

import random

import pytest

from ipusim import CompileError
from ipusim.objects.gp import read_gp, schema
from ipusim.objects.vertices import Constraint, Field
from objects.samples import damaged, foreign_elf

SCALAR, INPUT, VECTOR, OUTPUT = range(4)
UNSIGNED, FLOAT = 7, 16
SPAN, ONE_PTR = 1, 3


def gp(kind=1, scalar=FLOAT, state_size=16, target="ipu2"):
    types = [
        {"kind": SCALAR, "scalar": scalar},
        {"kind": VECTOR, "element": 0, "alignment": 8, "interleaved": True, "layout": SPAN},
        {"kind": OUTPUT, "element": 1, "alignment": 0xFFFFFFFF},
        {"kind": SCALAR, "scalar": UNSIGNED},
        {"kind": INPUT, "element": 3, "alignment": 0xFFFFFFFF},
        {"kind": VECTOR, "element": 2, "alignment": 4, "layout": ONE_PTR},
    ]
    places = [(2, 0), (4, 8), (5, 12)]
    tables = {
        "vertices": [{"kind": kind, "name": "Pick", "state": {"size": state_size, "alignment": 4}}],
        "fieldNames": ["out", "index", "rows"],
        "fields": [
            {"name": name, "place": {"type": type, "offset": offset}}
            for name, (type, offset) in enumerate(places)
        ],
        "types": types,
        "constraints": [{"kind": 1, "firstIsField": True, "secondIsField": True, "first": 0, "second": 1}],
    }
    metadata = {"tables": tables, "entries": [{"symbol": "entry"}]}
    host = {"name": "cpu", "objects": [b"host code"]}
    targets = [host, {"name": target, "metadata": metadata, "objects": [foreign_elf()]}]
    # A small first segment makes a message of several, as real files are.
    message = schema().File.new_message(num_first_segment_words=64, targets=targets)
    assert len(message.to_segments()) > 1
    return message.to_bytes_packed()


def test_the_code_and_vertices_for_one_target_are_read():
    (loaded,), (vertex,) = read_gp(gp(), "pick.gp", "ipu2")
    assert (vertex.name, vertex.kind, vertex.size) == ("Pick", "supervisor", 16)
    assert vertex.entry in loaded.symbols
    assert list(vertex.fields.values()) == [
        Field("out", "output", "float", "float32", 4, "SPAN", 0, 8, True),
        Field("index", "input", "unsigned int", "uint32", 4, "POINTER", 8, 4),
        Field("rows", "output", "float", "float32", 4, "ONE_PTR", 12, 8, True, "SPAN"),
    ]
    assert vertex.constraints == (Constraint("region", "out", "index"),)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"target": "ipu1"}, "no code for ipu2, only for cpu, ipu1"),
        ({"kind": 9}, "unknown .gp variant: vertex Pick is of kind 9"),
        ({"scalar": 99}, "unknown .gp variant: the type of field out of Pick"),
        ({"state_size": 12}, "unknown .gp variant: the type of field rows"),
    ],
)
def test_what_is_not_understood_is_named(change, message):
    with pytest.raises(CompileError, match=f"pick.gp: .*{message}"):
        read_gp(gp(**change), "pick.gp", "ipu2")


def test_other_bytes_are_refused():
    rng = random.Random(1)
    huge = b"\xf0\xff\xff\xff\x7f"  # A segment of 16 GiB.
    for data in [b"", b"\0" * 64, b"hello\n", huge, *(rng.randbytes(rng.randrange(200)) for _ in range(200))]:
        with pytest.raises(CompileError, match=r"^junk\.gp: "):
            read_gp(data, "junk.gp", "ipu2")


def test_a_damaged_file_loads_or_is_refused():
    """The format has no checksum, so some damage gives another valid file."""
    data, rng, refused = gp(), random.Random(2), 0
    for _ in range(400):
        try:
            read_gp(damaged(data, rng), "pick.gp", "ipu2")
        except CompileError as error:
            assert error.file == "pick.gp"
            refused += 1
    assert refused > 150


def test_a_file_that_is_cut_short_anywhere_is_refused():
    data = gp()
    for size in range(0, len(data), 7):
        with pytest.raises(CompileError, match=r"^pick\.gp: .*damaged"):
            read_gp(data[:size], "pick.gp", "ipu2")
