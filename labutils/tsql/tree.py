"""What the nodes of the syntax tree and of the typed plan share: finding and replacing their parts."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

T = TypeVar("T", bound="Tree")


@dataclass(frozen=True)
class Tree:
    def children(self) -> list["Tree"]:
        return _add_trees(vars(self).values(), [])

    def walk(self, prune: Callable[["Tree"], bool] | None = None) -> Iterator["Tree"]:
        """This node and all below it, in the order written. One that is pruned is given, but not entered."""
        waiting: list[Tree] = [self]
        while waiting:
            yield (node := waiting.pop())
            if not (prune and prune(node)):
                waiting += reversed(node.children())

    def find_all(self, kind: type[T]) -> Iterator[T]:
        return (node for node in self.walk() if isinstance(node, kind))

    def has(self, *kinds: type["Tree"]) -> bool:
        return any(isinstance(node, kinds) for node in self.walk())


def substituted(tree: T, substitute: Callable[[Tree], Tree | None]) -> T:
    """A copy in which each node is what `substitute` gives. Where that is None, its parts are asked."""
    copies: dict[int, Tree] = {}  # a call has its arguments in its body too, which would double at each depth

    def copy(part: Any) -> Any:
        if not isinstance(part, Tree):
            return tuple(map(copy, part)) if type(part) is tuple else part
        if id(part) not in copies:
            copies[id(part)] = substitute(part) or replace(
                part, **{field.name: copy(getattr(part, field.name)) for field in fields(part)}
            )
        return copies[id(part)]

    result: T = copy(tree)
    return result


def _add_trees(parts: Iterable[object], found: list[Tree]) -> list[Tree]:
    for part in parts:
        if isinstance(part, Tree):
            found.append(part)
        elif type(part) is tuple and part:
            _add_trees(part, found)
    return found
