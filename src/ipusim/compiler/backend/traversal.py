"""Graph traversal without recursion: functions can have more blocks than Python has stack."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def reverse_postorder(root: Node, successors: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """The nodes that `root` reaches. Of two successors, the one that is listed later tends to come first."""
    order = []
    seen = {root}
    path = [(root, iter(successors(root)))]
    while path:
        for node in path[-1][1]:
            if node not in seen:
                seen.add(node)
                path.append((node, iter(successors(node))))
                break
        else:
            order.append(path.pop()[0])
    return order[::-1]
