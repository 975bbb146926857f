"""Which of Poplar's exceptions each of our errors arrives as."""

import traceback

from ipusim import errors
from ipusim.bridge.options import InvalidOption
from ipusim.engine import DoesNotFit
from ipusim.executable.file import ExecutableError

# The first that fits counts.
_NAMES: dict[type[Exception], str] = {
    errors.LinkError: "link_error",
    errors.ObjectError: "graph_object_load_error",
    errors.CompileError: "graph_program_compilation_error",
    errors.UnknownVertex: "unknown_vertex_type",
    errors.UnknownField: "unknown_field",
    errors.TypeMismatch: "type_error",
    errors.BadMapping: "invalid_tile_mapping",
    errors.BadConnection: "graph_connection_error",
    errors.BadProgram: "control_program_error",
    errors.BadRow: "application_runtime_error",
    errors.Aborted: "application_runtime_error",
    errors.TileFault: "application_runtime_error",
    DoesNotFit: "graph_memory_allocation_error",
    InvalidOption: "invalid_option",
    ExecutableError: "parse_error",
    errors.Error: "poplar_error",
    OSError: "file_load_error",
}


def translate(error: Exception, verb: str) -> tuple[str, str]:
    """The name of the exception, and its message."""
    if isinstance(error, DoesNotFit) and error.is_constraint:
        return "memory_elem_constraints_error", str(error)
    for kind, name in _NAMES.items():
        if isinstance(error, kind):
            return name, str(error)
    details = "".join(traceback.format_exception(error))
    return "unknown_runtime_error", f"ipusim has failed in {verb!r}; please report this.\n{details}"
