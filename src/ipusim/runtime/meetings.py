"""Which chips wait for which. Every process keeps the same account, and only its own chips' parcels."""

from collections import defaultdict
from collections.abc import Iterable

from ipusim.errors import Deadlock
from ipusim.executable.model import Executable
from ipusim.runtime.messages import Meeting, Parcel


class Meetings:
    def __init__(self, executable: Executable) -> None:
        self._executable = executable
        self._waiting: defaultdict[int | None, dict[int, Meeting]] = defaultdict(dict)  # By replica, or all.
        # By meeting and receiver, and then by sender. A receiver may have other meetings first.
        self._parcels: defaultdict[tuple[int | None, int], dict[int, Parcel]] = defaultdict(dict)

    def arrive(self, chip: int, meeting: Meeting) -> None:
        replica = chip // self._executable.target.ipus if meeting.shared_step is None else None
        self._waiting[replica][chip] = meeting
        for receiver, parcel in meeting.parcels.items():
            self._parcels[replica, receiver][chip] = parcel

    def hold(self) -> dict[int, Meeting]:
        """The replies of those that are complete."""
        replies: dict[int, Meeting] = {}
        for replica, present in list(self._waiting.items()):
            expected = self._executable.chips if replica is None else self._executable.target.ipus
            if len(present) == expected and len({each.shared_step for each in present.values()}) == 1:
                readings = list(map(max, zip(*(each.readings for each in present.values()), strict=True)))
                replies |= {
                    chip: Meeting(self._parcels.pop((replica, chip), {}), readings) for chip in present
                }
                del self._waiting[replica]
        return replies

    def deadlock(self) -> Deadlock | None:
        """Once no chip can go on."""
        if not (present := self._waiting.get(None)):
            return None
        executable, at_step = self._executable, defaultdict(list)
        for replica in range(executable.replicas):
            meeting = present.get(replica * executable.target.ipus)
            at_step[meeting.shared_step if meeting else None].append(replica)
        places = [
            f"{_listed(replicas)} at "
            + ("the end of the program" if step is None else f"{executable.path_of(step)!r} (step {step})")
            for step, replicas in at_step.items()
        ]
        return Deadlock("replicas wait at different collectives: " + "; ".join(places))


def _listed(replicas: Iterable[int]) -> str:
    *others, last = map(str, replicas)
    return f"replicas {', '.join(others)} and {last} are" if others else f"replica {last} is"
