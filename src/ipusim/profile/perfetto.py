"""A profile's timeline in the Trace Event format: a process for the program, and one for each tile."""

import json
from typing import Any

from ipusim.arch.target import WORKERS
from ipusim.profile.records import Recording


def trace_events(recording: Recording) -> str:
    events: list[dict[str, Any]] = []
    threads = {(0, 0): ("program", "steps")}
    for step, start, compute, exchange, sync in recording.timeline.steps:
        parts = {"compute": compute, "exchange": exchange, "sync": sync}
        name, kind = recording.steps[step][:2]
        events.append(
            {
                "name": name,
                "cat": kind,
                "ts": start,
                "dur": sum(parts.values()),
                "pid": 0,
                "tid": 0,
                "args": parts,
            }
        )
    for tile, thread, start, cycles, vertices in recording.timeline.spans:
        # Thread ids are unique across processes, as on an operating system.
        place = {"pid": tile + 1, "tid": 8 * (tile + 1) + thread}
        threads[place["pid"], place["tid"]] = (
            f"tile {tile}",
            f"worker {thread}" if thread < WORKERS else "supervisor",
        )
        events.append(
            {"name": recording.vertices[vertices].name, "cat": "vertex", "ts": start, "dur": cycles, **place}
        )
    names = [
        {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": name}}
        for (pid, tid), titles in threads.items()
        for kind, name in zip(("process_name", "thread_name"), titles, strict=True)
    ]
    return json.dumps({"traceEvents": [*names, *({"ph": "X", **event} for event in events)]})
