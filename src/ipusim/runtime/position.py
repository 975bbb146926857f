"""Where a run is in its program."""

from dataclasses import dataclass, field

from ipusim.executable.steps import Control, Step


@dataclass
class Position:
    stack: list[list[int]] = field(default_factory=list)  # Each open step, and the visits to it so far.
    decided: int = 0  # The bits that the latest `Decide` read.

    def next_action(self, steps: tuple[Step, ...]) -> int | None:
        """None at the end of the program."""
        stack = self.stack
        while stack:
            frame = stack[-1]
            step = steps[frame[0]]
            if not isinstance(step, Control):
                return stack.pop()[0]
            part = step.part(frame[1], self.decided)
            frame[1] += 1
            if part is None:
                stack.pop()
            else:
                stack.append([part, 0])
        return None
