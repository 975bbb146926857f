"""The program for a launch of one vertex. Its argument is a file with the settings."""

import json
import sys
from pathlib import Path

import ipusim
from ipusim.debug.dap.wire import Json

_RUN_OPTIONS = "sanitize", "seed", "stack_size", "tight_alignment", "translate"


def run(settings: Json) -> None:
    library = ipusim.compile(
        settings["files"], arch=settings.get("arch", "ipu21"), flags=settings.get("flags", ())
    )
    if not (name := settings.get("vertex")):
        if len(library.vertices) != 1:
            raise ipusim.Error(f"set `vertex` to one of: {', '.join(library.vertices) or 'none is declared'}")
        (name,) = library.vertices
    options = {option: settings[option] for option in _RUN_OPTIONS if option in settings}
    if "floating_point" in settings:
        options["floating_point"] = ipusim.FloatingPoint(**settings["floating_point"])
    loaded = library.load(name, settings.get("fields") or {}, echo=True, **options)
    cycles = loaded.engine.run(max_cycles=settings.get("max_cycles")).cycles
    for field, value in loaded.read().items():
        if loaded.vertex.fields[field].is_written:
            print(f"{field} = {value}")
    print(f"{cycles} cycles")


if __name__ == "__main__":
    try:
        run(json.loads(Path(sys.argv[1]).read_text()))
    except ipusim.Error as error:
        sys.exit(str(error))
