"""Poplar's engine options and IPUSIM_OPTIONS, as the settings of an engine."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ipusim.arch.floating_point import FloatingPoint
from ipusim.arch.links import Links
from ipusim.errors import Error, GraphError, suggestion
from ipusim.lowering.options import LayoutOptions
from ipusim.runtime.options import RunOptions
from ipusim.sanitizer.settings import Sanitizer
from ipusim.values import expect_integer

# Most options of these families tune Poplar's own compiler and runtime, and mean nothing to ours.
_FAMILIES = [
    "autoReport",
    "debug",
    "exchange",
    "experimental",
    "opt",
    "prng",
    "profiler",
    "remoteBuffer",
    "streamCallbacks",
    "target",
]
_OWN_OPTIONS = [
    "links",
    "max_cycles",
    "profile",
    "sanitize",
    "seed",
    "stack_size",
    "threads",
    "tight_alignment",
    "translate",
]
_REPORT_NAME = "ipusim.profile"


class InvalidOption(Error):
    """An engine option, or IPUSIM_OPTIONS, is wrong."""


@dataclass(frozen=True, kw_only=True)
class Choices:
    layout: LayoutOptions
    run: RunOptions
    floating_point: FloatingPoint | None  # It is compiled in, as Poplar does.
    may_overflow: bool  # Whether a graph that does not fit is refused only when it is loaded.
    sanitize: bool | Sanitizer
    max_cycles: int | None
    is_profiled: bool
    profile_path: Path | None


class _PoplarOptions:
    def __init__(self, options: dict[str, str]) -> None:
        self.values = options
        for name in options:
            if (family := name.partition(".")[0]) not in _FAMILIES:
                raise InvalidOption(f"unknown engine option {name!r}{suggestion(family, _FAMILIES)}")

    def flag(self, name: str) -> bool:
        if (value := self.values.get(name, "false")) not in ("true", "false"):
            raise InvalidOption(f"the engine option {name} is true or false, not {value!r}")
        return value == "true"

    def number(self, name: str) -> int | None:
        try:
            return int(self.values[name], 0) if name in self.values else None
        except ValueError:
            raise InvalidOption(f"the engine option {name} is a number, not {self.values[name]!r}") from None

    def floating_point(self) -> FloatingPoint | None:
        traps = self.flag("debug.floatPointOpException")
        chosen = FloatingPoint(
            invalid=traps,
            divide=traps,
            overflow=traps,
            stochastic=self.flag("prng.enableStochasticRounding"),
            nanoo=self.flag("debug.nanOverflowMode"),
        )
        return chosen if chosen.control_word else None


def _own_options(text: str) -> dict[str, Any]:
    try:
        options = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        options = error
    if not isinstance(options, dict):
        example = '{"sanitize": true, "profile": "run.profile"}'
        raise InvalidOption(f"IPUSIM_OPTIONS must be a JSON object, such as {example}, not {text[:200]!r}")
    for name in options:
        if name not in _OWN_OPTIONS:
            raise InvalidOption(f"IPUSIM_OPTIONS has no option {name!r}{suggestion(name, _OWN_OPTIONS)}")
    return options


def _sanitizer(wanted: Any) -> bool | Sanitizer:
    if isinstance(wanted, bool):
        return wanted
    try:
        return Sanitizer(**wanted)
    except TypeError:
        raise GraphError(
            f"sanitize is true, false, or an object of the arguments of ipusim.Sanitizer, not {wanted!r}"
        ) from None


def _links(wanted: Any) -> Links:
    try:
        return Links(**wanted)
    except TypeError:
        raise GraphError(f"links is an object of the arguments of ipusim.Links, not {wanted!r}") from None


def _profile_path(wanted: Any, poplar: _PoplarOptions, directory: str) -> Path | None:
    if wanted:
        if wanted is not True and not isinstance(wanted, str):
            raise GraphError(f"profile is the name of a file, not {wanted!r}")
        path = Path(directory, _REPORT_NAME if wanted is True else wanted)
        if path.is_dir() or not path.parent.is_dir():
            raise GraphError(f"cannot write the profile {path}: it is a folder, or its folder is missing")
        return path
    if poplar.flag("autoReport.all") or poplar.flag("autoReport.outputExecutionProfile"):
        return Path(directory, poplar.values.get("autoReport.directory", ""), _REPORT_NAME)
    return None


def choose(options: dict[str, str], ipusim_options: str, directory: str) -> Choices:
    poplar, own = _PoplarOptions(options), _own_options(ipusim_options)
    try:
        path = _profile_path(own.get("profile"), poplar, directory)
        if "max_cycles" in own:
            expect_integer("max_cycles", own["max_cycles"], 0, 2**62)
        return Choices(
            layout=LayoutOptions(
                stack_size=own.get("stack_size", poplar.number("target.workerStackSizeInBytes")),
                tight_alignment=bool(own.get("tight_alignment")),
                keeps_variables_whole=True,
                copies_must_fit=True,
            ),
            run=RunOptions(
                threads=own.get("threads"),
                seed=own.get("seed", poplar.number("prng.seed")),
                translate=own.get("translate", True),
                links=_links(own.get("links", {})),
            ),
            floating_point=poplar.floating_point(),
            may_overflow=poplar.flag("debug.allowOutOfMemory"),
            sanitize=_sanitizer(own.get("sanitize", False)),
            max_cycles=own.get("max_cycles"),
            is_profiled=bool(path)
            or poplar.flag("debug.instrument")
            or poplar.flag("debug.instrumentCompute"),
            profile_path=path,
        )
    except GraphError as error:
        raise InvalidOption(f"{'IPUSIM_OPTIONS: ' if own else ''}{error}") from None
