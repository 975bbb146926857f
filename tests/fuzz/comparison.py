"""Runs random graphs interpreted and translated, and compares all that can be seen of them.

Translation follows the real policy, with lower thresholds. So regions are partly cold, start wherever the
counts point, and depend on what the cache holds.
"""

import collections
import itertools
import os
import random
import warnings
import zlib
from unittest import mock

import numpy as np

import ipusim
from fuzz.graphs import PAIRS, random_case, random_library
from ipusim.arch import memory
from ipusim.arch.registers import WRITABLE
from ipusim.machine.state.records import STORED_CSRS
from ipusim.machine.translate import regions, translations
from ipusim.machine.translate.fallback import TranslationWarning

_FORGOTTEN = {"cold": 1, "half-filled": 0.5, "full": 0}  # The share of the cache that is lost before a graph.


def _tile_state(tile):
    contexts = tile.storage.contexts[tile.id]
    state = {name: contexts[name].tolist() for name in (*STORED_CSRS, "clock", "pc", "exit_status")}
    registers = {file: contexts[file][:, :count] for file, count in WRITABLE.items()}
    registers |= {name: contexts[name] for name in ("sums", "queue")}
    state |= {name: values.view(np.uint32).tolist() for name, values in registers.items()}
    state["memory"] = zlib.crc32(tile.storage.memory(tile.id)[memory.BASE :])
    return {f"{name} of tile {tile.id}": value for name, value in state.items()}


def _outcome(case, translate):
    """What each run left behind, and how many translated regions ran."""
    engine = ipusim.Engine(case.graph, case.program, translate=translate, **case.options)
    runs = []
    for modes in case.schedule:
        engine.write(case.modes, modes)
        try:
            run = engine.run(max_cycles=case.max_cycles)
        except ipusim.TileFault as fault:
            # How far the other tiles have come is the host's affair.
            runs.append({"fault": str(fault), **_tile_state(engine.pod.tile(fault.tile))})
            break
        runs.append(
            {
                "cycles": (run.compute_cycles, run.exchange_cycles, run.sync_cycles),
                "findings": [str(finding) for finding in run.findings],
                "profile": run.profile and (run.profile.instructions(), run.profile.stack_used),
            }
        )
        for number in range(case.graph.target.num_tiles):
            runs[-1][f"tile {number}"] = _tile_state(engine.pod.tile(number))
    return runs, sum(each.loaded.chip.translations.regions_entered for each in engine.pod.runners)


def _differences(expected, found):
    for name in expected | found:
        one, other = expected.get(name), found.get(name)
        if isinstance(one, dict) and isinstance(other, dict):
            yield from _differences(one, other)
        elif one != other:
            yield f"{name}: interpreted {one!s:.600}, translated {other!s:.600}"


def _forget_plans(rng, cache, share):
    """Only plans lead a run to stored translations, so these decide how warm the cache is."""
    for path in sorted(cache.glob("plans/*")):
        if rng.random() < share:
            path.unlink()


def _compare(case):
    """Returns what the graph has covered."""
    expected, _ = _outcome(case, translate=False)
    found, entered = _outcome(case, translate=True)
    for index, pair in enumerate(zip(expected, found, strict=True)):
        differences = list(_differences(*pair))
        assert not differences, "\n".join([f"run {index}, with {case.options}:", *differences[:6]])
    if not entered:
        return collections.Counter({"graphs with no translated code": 1})
    covered = collections.Counter({"graphs": 1, "regions that ran": entered})
    covered.update(f"with {name}" for name in ("sanitize", "profile") if case.options.get(name))
    covered["faults"] += "fault" in expected[-1]
    return covered


def compare_library(seed, graphs_per_pair, folder, pairs=PAIRS, **options):
    """Compare graphs of one library. `folder` takes its sources and the cache, and the engine `options`."""
    cache = folder / "cache"
    rng = random.Random(seed)
    thresholds = {"FIRST_LOOK": rng.choice([8, 20, 50]), "HEAT_PER_INSTRUCTION": rng.choice([10, 25, 60])}
    # Small regions are quick to compile, and are cut short in many more places.
    region_size = rng.choice([50, 80, 120, 200, regions.MAX_INSTRUCTIONS])
    covered = collections.Counter()
    with (
        mock.patch.dict(os.environ, IPUSIM_CACHE_DIR=str(cache)),
        mock.patch.multiple(translations, **thresholds),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("error", TranslationWarning)
        library = random_library(seed, folder)
        for pair, number in itertools.product(pairs, range(graphs_per_pair)):
            rng = random.Random(f"{seed} {pair} {number}")
            state = rng.choices(list(_FORGOTTEN), [1, 4, 20])[0] if number else "cold"
            case = random_case(rng, library, pair)
            case.options |= options
            _forget_plans(rng, cache, _FORGOTTEN[state])
            try:
                is_probed = case.options.get("sanitize") or case.options.get("profile")
                with mock.patch.object(regions, "MAX_INSTRUCTIONS", 30 if is_probed else region_size):
                    found = _compare(case)
            except Exception as error:
                error.add_note(f"In graph {number} of pair {pair}: python -m fuzz --seed {seed} --count 1")
                raise
            covered += found + collections.Counter({f"from a {state} cache": found["graphs"]})
    return covered
