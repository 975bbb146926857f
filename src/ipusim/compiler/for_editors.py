"""Flags for a clang of any version that reads a codelet as it was written, as clangd does."""

from collections.abc import Sequence

from ipusim import clang
from ipusim.compiler.flags import parse_flags

_POPC_SPELLINGS = "-D__IPUSIM_HALF_SUFFIX", "-Wno-unknown-attributes", "-Wno-ignored-attributes"


def editor_flags(language: clang.Language, arch: str, flags: Sequence[str]) -> list[str]:
    options = parse_flags(flags, arch)
    return [
        f"-x{language}",
        *clang.language_flags(language),
        *clang.preprocessor_flags(language, arch),
        *("-include", str(clang.DEVICE_INCLUDE / "ipusim" / "editor.h")),
        *options.for_preprocessing(language),
        *_POPC_SPELLINGS,
    ]
