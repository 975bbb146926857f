"""The headers and the runtime that run on tiles."""

import re
from pathlib import Path

RUNTIME = Path(__file__).parent / "runtime"
BUILT_IN = Path(__file__).parent / "built_in"
_SYSTEM_FOLDER = re.compile(r"(?:^|[/\\])(?:ipusim[/\\]device[/\\](?:include|runtime)|ziglang[/\\]lib)[/\\]")


def is_system_file(path: str) -> bool:
    """Whether `path` is one of our headers, our runtime or the bundled C and C++ library.

    An object or an executable may come from another installation, so only the folders' names count.
    """
    return bool(_SYSTEM_FOLDER.search(path))
