"""A line on the terminal, or in a notebook, while something takes long."""

import contextlib
import contextvars
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager

DELAY = 1.0  # Seconds before anything is shown.
_REFRESH = 0.1
is_wanted = True
_Line = AbstractContextManager[Callable[[str], object]]
_tasks: list[Callable[[], str]] = []  # There is one line, and it describes the latest.


@contextlib.contextmanager
def _on_terminal() -> Iterator[Callable[[str], object]]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner, console = Spinner("dots"), Console(stderr=True)
    with Live(spinner, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as live:

        def show(text: str) -> None:
            spinner.update(text=Text(text))
            live.refresh()

        yield show


@contextlib.contextmanager
def _in_notebook() -> Iterator[Callable[[str], object]]:
    output = sys.modules["IPython.display"].display({"text/plain": ""}, raw=True, display_id=True)
    try:
        yield lambda text: output.update({"text/plain": text}, raw=True)
    finally:
        output.update({"text/plain": ""}, raw=True)


def _place() -> Callable[[], _Line] | None:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _in_notebook
    return _on_terminal if sys.stderr and sys.stderr.isatty() else None


def _keep_showing(place: Callable[[], _Line], finished: threading.Event) -> None:
    start = time.monotonic()
    if finished.wait(DELAY):
        return
    with place() as show:
        while not finished.wait(_REFRESH):
            for describe in _tasks[-1:]:
                show(f"{describe()} ({time.monotonic() - start:.0f} s)")


@contextlib.contextmanager
def progress(describe: Callable[[], str]) -> Iterator[None]:
    """`describe` is called from another thread, and only if there is somewhere to show it."""
    if not (place := is_wanted and _place()):
        yield
        return
    finished = threading.Event()
    # A notebook tells its cells apart by the context.
    showing = threading.Thread(
        target=contextvars.copy_context().run, args=(_keep_showing, place, finished), daemon=True
    )
    if is_outermost := not _tasks:
        showing.start()
    _tasks.append(describe)
    try:
        yield
    finally:
        _tasks.remove(describe)
        finished.set()
        if is_outermost:
            showing.join()
