"""The paths of an executable's steps and loops, and the moments of its memory."""

from collections.abc import Iterator, Mapping

from ipusim.executable import steps
from ipusim.executable.model import Executable
from ipusim.profile.paths import Entry, Folder, distinct_paths
from ipusim.profile.records import Moment


def _parts(number: int, step: steps.Control) -> Iterator[tuple[int, tuple[Folder, ...]]]:
    """Each with the folder that it adds, if any."""
    names: dict[int, str] = {}
    match step:
        case steps.Repeat():
            names = {step.body: f"repeat {step.count}"}
        case steps.While():
            names = dict.fromkeys(step.parts, "while")
        case steps.Block():
            names = {step.body: step.name}
        case steps.Switch():
            names = {step.default: "otherwise"} | {
                part: f"case {value}" for value, part in step.cases.items()
            }
    for part in step.parts:
        yield part, (Folder(names[part], (number, names[part])),) if part in names else ()


def paths_of(executable: Executable) -> dict[int, str]:
    """A step that is run from several places lies at the first."""
    entries: dict[int, Entry] = {}
    seen = set[int]()
    pending: list[tuple[int, tuple[Folder, ...]]] = [(root, ()) for root in reversed(executable.programs)]
    while pending:
        number, folders = pending.pop()
        if number in seen or isinstance(step := executable.steps[number], steps.Undefine):
            continue
        seen.add(number)
        if isinstance(step, steps.Action):
            entries[number] = Entry(folders, step.name)
            continue
        parts = [(part, folders + more) for part, more in _parts(number, step)]
        if isinstance(step, steps.Repeat | steps.While):
            entries[number] = Entry(parts[0][1], None)
        pending += reversed(parts)
    return dict(zip(entries, distinct_paths(list(entries.values())), strict=True))


def moments_of(
    executable: Executable, paths: Mapping[int, str], index: Mapping[int, int]
) -> Iterator[Moment]:
    """`index` has that of each step that has run."""
    for number in executable.memory.lifetimes.steps[::-1].tolist():
        step = executable.steps[number]
        parts = step.parts if isinstance(step, steps.Series) else (number,)
        main = next((each for each in parts if isinstance(executable.steps[each], steps.Compute)), number)
        yield Moment(paths.get(main, "between steps"), [index[each] for each in parts if each in index])
