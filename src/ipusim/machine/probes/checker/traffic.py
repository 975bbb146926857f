"""The sanitizer's log of what a tile does on the fabric, as runs of consecutive cycles."""

from ipusim.machine.host.ir import I64, Value
from ipusim.machine.host.records import Record
from ipusim.machine.state import probe_records
from ipusim.machine.state.probe_records import MAX_TRAFFIC, Traffic

_LONGEST_STRIDE = 8


def note(tile: Record, kind: Traffic, cycle: Value, source: Value, value: Value) -> None:
    b, checks, done = tile.b, tile.member("checks"), tile.b.label()
    count, latest = checks["traffic_count"], checks["latest_traffic", kind]
    if kind is not Traffic.SWITCHED:
        run = checks.row("traffic", probe_records.TRAFFIC, latest)
        stride = run["count"].eq(1).select(value - run["value"], run["stride"])
        same = latest.lt(count) & run["kind"].eq(kind) & run["source"].eq(source) & stride.le(_LONGEST_STRIDE)
        follows = (run["cycle"] + run["count"].to(I64)).eq(cycle) & (run["value"] + run["count"] * stride).eq(
            value
        )
        with b.when(same & follows, likely=True):
            run["count"], run["stride"] = run["count"] + 1, stride
            b.jump(done)
    with b.when(count.lt(MAX_TRAFFIC), likely=True):
        run = checks.row("traffic", probe_records.TRAFFIC, count)
        run["cycle"], run["kind"], run["count"], run["source"], run["value"] = cycle, kind, 1, source, value
        checks["traffic_count"], checks["latest_traffic", kind] = count + 1, count
    b.begin(done)
