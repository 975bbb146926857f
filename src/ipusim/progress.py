"""A line on the terminal while something takes long."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator

DELAY = 1.0  # Seconds before anything is shown.
_REFRESH = 0.1
is_wanted = True


@contextlib.contextmanager
def progress(describe: Callable[[], str]) -> Iterator[None]:
    """`describe` is called from another thread, and only if standard error is a terminal."""
    if not (is_wanted and sys.stderr and sys.stderr.isatty()):
        yield
        return
    finished, start = threading.Event(), time.monotonic()

    def show() -> None:
        if finished.wait(DELAY):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        spinner = Spinner("dots")
        console = Console(stderr=True)
        with Live(
            spinner, console=console, transient=True, auto_refresh=False, redirect_stdout=False
        ) as live:
            while not finished.wait(_REFRESH):
                spinner.update(text=Text(f"{describe()} ({time.monotonic() - start:.0f} s)"))
                live.refresh()

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()
