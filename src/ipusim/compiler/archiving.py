"""Build some files for a list of targets, as popc does.

Most calls of a large build ask for a target that is left empty, so the compiler loads only when it has work.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from ipusim.arch.target import ARCHITECTURES
from ipusim.compiler.targets import Target
from ipusim.errors import CompileError
from ipusim.objects.archive import ArchiveWriter, no_code_for

Result = TypeVar("Result")


class Build:
    """With no `targets` it is for every architecture, and fails only if all of them fail."""

    def __init__(self, files: Sequence[str], targets: Sequence[Target] | None, flags: Sequence[str]) -> None:
        self._files = files
        self._is_lenient = targets is None
        self._empty_targets: list[str] = []
        self.flags: dict[str, list[str]] = {}  # For each architecture to build.
        self.failures: dict[str, CompileError] = {}
        for target in map(Target, ARCHITECTURES) if targets is None else targets:
            if target.name in ARCHITECTURES:
                self.flags.setdefault(target.arch, [*flags, *target.flags])
            else:
                self._empty_targets.append(target.name)

    def each(self, step: Callable[[str, list[str]], Result]) -> Iterator[Result]:
        """What `step` gives for each architecture and its flags."""
        for arch, flags in self.flags.items():
            try:
                if arch not in self.failures:
                    yield step(arch, flags)
            except CompileError as error:
                if not self._is_lenient:
                    raise
                self.failures[arch] = error
        if self.failures and len(self.failures) == len(self.flags):
            # The newest architecture lacks nothing, so its error is the one to mend.
            raise self.failures[ARCHITECTURES[-1]]

    def archive(self) -> bytes:
        writer = ArchiveWriter()
        list(self.each(functools.partial(self._add, writer)))
        if self.failures and not writer.indexes:
            raise next(iter(self.failures.values()))
        writer.failures = {arch: str(error) for arch, error in self.failures.items()}
        writer.empty_targets = self._empty_targets
        return writer.finish()

    def _add(self, writer: ArchiveWriter, arch: str, flags: list[str]) -> None:
        from ipusim.compiler.driver import compile_files
        from ipusim.compiler.output import lowered_objects
        from ipusim.objects.indexing import add_code

        # A build may compile each target apart, and then join all the results.
        if files := [file for file, held in self._targets_held.items() if held is None or arch in held]:
            codelets = compile_files(files, arch=arch, flags=flags)
            add_code(writer, arch, lowered_objects(codelets), codelets.vertices.values())

    @functools.cached_property
    def _targets_held(self) -> dict[str, list[str] | None]:
        from ipusim.compiler.inputs import targets_in

        found = {file: targets_in(file) for file in self._files}
        for file, held in found.items():
            simulated = [arch for arch in held or () if arch in ARCHITECTURES]
            if simulated and self.flags.keys().isdisjoint(simulated):
                raise no_code_for(next(iter(self.flags)), simulated, file)
        return found
