"""Compile files, and run one vertex on one tile."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ipusim.arch.floating_point import FloatingPoint
from ipusim.arch.target import Target
from ipusim.errors import GraphError, suggestion
from ipusim.graph.graph import compile_codelets
from ipusim.machine.translate.policy import Translate
from ipusim.objects.codelets import Codelets
from ipusim.objects.vertices import Field

if TYPE_CHECKING:
    from ipusim.bench import Bench, Loaded
    from ipusim.engine import Run
    from ipusim.runtime.instrument import Tool
    from ipusim.sanitizer.settings import Sanitizer


class VertexRun:
    """The fields of a vertex after it has run, by name, and what the run took and printed."""

    def __init__(self, fields: dict[str, Any], run: "Run", status: bool) -> None:
        self._fields = fields
        self.cycles, self.stdout, self.profile = run.cycles, run.stdout, run.profile
        self.findings = list(run.findings)
        self.excused = run.excused
        self.status = status  # What `compute()` returned. For a `MultiVertex`, whether it was true on all.

    def __getitem__(self, name: str) -> Any:
        if name not in self._fields:
            raise UnknownField(f"there is no field {name!r}{suggestion(str(name), self._fields)}")
        return self._fields[name]

    def keys(self) -> list[str]:
        return list(self._fields)

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __repr__(self) -> str:
        return f"<VertexRun of {self.cycles} cycles, with {', '.join(self._fields) or 'no fields'}>"


class UnknownField(GraphError, LookupError):
    """A name that is no field of the vertex that ran."""


class Library:
    """Compiled files. Each run starts from a fresh tile."""

    def __init__(self, codelets: Codelets) -> None:
        self.codelets = codelets
        self._bench: Bench | None = None

    @property
    def arch(self) -> str:
        return self.codelets.arch

    @property
    def vertices(self) -> dict[str, dict[str, Field]]:
        """Each vertex's fields by name, with their `direction`, `type` and `layout`."""
        return {name: dict(vertex.fields) for name, vertex in self.codelets.vertices.items()}

    def __repr__(self) -> str:
        return f"<Library of {len(self.codelets.vertices)} vertices for {self.arch}>"

    def __getstate__(self) -> dict[str, Any]:
        """Layouts are only a cache, and stay behind."""
        return vars(self) | {"_bench": None}

    @property
    def bench(self) -> "Bench":
        """Compiling alone loads no simulator."""
        from ipusim.bench import Bench

        self._bench = self._bench or Bench(self.codelets)
        return self._bench

    def load(
        self,
        vertex: str,
        fields: Mapping[str, Any] | None,
        more_tools: "tuple[Tool, ...]" = (),
        *,
        sanitize: "bool | Sanitizer | None" = False,
        profile: bool = False,
        echo: bool = False,
        stack_size: int | None = None,
        tight_alignment: bool = False,
        **run_options: Any,
    ) -> "Loaded":
        """The vertex in a fresh engine, for tools that need one."""
        from ipusim.engine import Settings
        from ipusim.lowering.options import LayoutOptions
        from ipusim.runtime.options import RunOptions

        layout = LayoutOptions(stack_size=stack_size, tight_alignment=tight_alignment)
        settings = Settings(
            options=RunOptions(**run_options),
            sanitize=sanitize,
            profile=profile,
            echo=echo,
            more_tools=more_tools,
        )
        return self.bench.load(vertex, {} if fields is None else fields, layout, settings)

    def run(
        self,
        vertex: str,
        fields: Mapping[str, Any] | None = None,
        sanitize: "bool | Sanitizer | None" = False,
        max_cycles: int | None = None,
        *,
        profile: bool = False,
        seed: int | None = None,
        stack_size: int | None = None,
        floating_point: FloatingPoint | None = None,
        tight_alignment: bool = False,
        translate: Translate = True,
    ) -> VertexRun:
        """Every field gets a value. That of an output gives its size and first contents."""
        loaded = self.load(
            vertex,
            fields,
            sanitize=sanitize,
            profile=profile,
            seed=seed,
            stack_size=stack_size,
            floating_point=floating_point,
            tight_alignment=tight_alignment,
            translate=translate,
        )
        run = loaded.engine.run(max_cycles=max_cycles)
        return VertexRun(loaded.read(), run, loaded.status())


def compile(
    *paths: "str | os.PathLike[str] | Sequence[str | os.PathLike[str]]",
    arch: str = "ipu21",
    flags: Sequence[str] | str = (),
    source: str | None = None,
    language: str = "c++",
) -> Library:
    """Compile C++, C, assembly and LLVM IR, and load objects. `flags` are those of `popc`.

    Code in `language` may stand in place of a path, or be given as `source`.
    """
    files: list[Any] = [
        path for item in paths for path in (item if isinstance(item, list | tuple) else [item])
    ]
    files += [] if source is None else [source + "\n"]
    return Library(compile_codelets(files, Target(arch).arch, flags, language))
