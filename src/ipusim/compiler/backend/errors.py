"""Why the back end gives up on a function or a variable."""


class Unsupported(Exception):
    """Something that cannot be lowered. Whoever knows the source line turns it into a CompileError."""

    location: str | None = None  # The metadata node of the instruction at fault.
