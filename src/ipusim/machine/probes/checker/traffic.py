"""The sanitizer's log of what a tile does on the fabric, as runs of consecutive cycles."""

from ipusim.machine.host.ir import I64, Value
from ipusim.machine.host.structures import Record
from ipusim.machine.state import probe_records
from ipusim.machine.state.probe_records import MAX_TRAFFIC, Traffic

_LONGEST_STRIDE = 8


def note(tile: Record, kind: Traffic, cycle: Value, source: Value, value: Value) -> None:
    b = tile.b
    checks = tile.member("checks")
    done = tile.b.label()
    count = checks["traffic_count"]
    latest = checks["latest_traffic", kind]
    if kind is not Traffic.SWITCHED:
        run = checks.row("traffic", probe_records.TRAFFIC, latest)
        stride = run["count"].eq(1).select(value - run["value"], run["stride"])
        same = latest.lt(count) & run["kind"].eq(kind) & run["source"].eq(source) & stride.le(_LONGEST_STRIDE)
        is_next_cycle = (run["cycle"] + run["count"].to(I64)).eq(cycle)
        follows = is_next_cycle & (run["value"] + run["count"] * stride).eq(value)
        with b.when(same & follows, likely=True):
            run["count"] += 1
            run["stride"] = stride
            b.jump(done)
    with b.when(count.lt(MAX_TRAFFIC), likely=True):
        run = checks.row("traffic", probe_records.TRAFFIC, count)
        run["cycle"] = cycle
        run["kind"] = kind
        run["count"] = 1
        run["source"] = source
        run["value"] = value
        checks["traffic_count"] = count + 1
        checks["latest_traffic", kind] = count
    b.begin(done)
