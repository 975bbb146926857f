"""Installing the SDK."""

from pathlib import Path

from ipusim.progress import progress
from ipusim.sdk import folder, headers, libraries, scripts, stand_ins
from ipusim.sdk.tree import SOURCES, copied


def install(root: Path) -> None:
    """`root` is absolute. It is not touched until everything is built, so a failure leaves it as it was."""
    folder.check(root)
    compiler = libraries.Compiler()
    with progress(lambda: f"Building the SDK with {Path(compiler.name[0]).name}"):
        built = libraries.files(compiler)
    packages = copied(SOURCES / "cmake", "lib/cmake")
    # The scripts are last: they vouch for the library's version.
    folder.update(root, headers.files() | stand_ins.files() | packages | built | scripts.files(root))
