"""The WINDOW clause, whose windows are written out wherever they are named."""

from dataclasses import replace

from labutils.errors import LabError
from labutils.storage.database_options import require_level
from labutils.tsql.binding.scope import Scope
from labutils.tsql.syntax import nodes as n
from labutils.tsql.tree import Tree, substituted


def written_out(select: n.Select, scope: Scope) -> n.Select:
    require_level(scope.context.database.options, 160, "the WINDOW clause")
    naming = scope.naming
    windows = {naming.key(name): over for name, over in select.windows}
    if len(windows) < len(select.windows):
        raise LabError("the WINDOW clause has one name twice.", 16211)

    def whole(over: n.Over, passed: tuple[str, ...] = ()) -> n.Over:
        if over.extends is None:
            return over
        if (key := naming.key(over.extends)) not in windows:
            raise undefined(over.extends)
        if key in passed:
            raise LabError(f"the window {over.extends} is defined by itself.", 5365)
        base = whole(windows[key], (*passed, key))
        if (over.partition and base.partition) or (over.order and base.order) or (over.frame and base.frame):
            raise LabError(f"a window can add to {over.extends}, but cannot replace a part of it.", 5367)
        return n.Over(over.partition or base.partition, over.order or base.order, over.frame or base.frame)

    def substitute(node: Tree) -> Tree | None:
        if isinstance(node, n.Over):
            return whole(node)
        return node if isinstance(node, n.Query) else None  # a subquery has windows of its own

    for over in windows.values():
        whole(over)
    items = tuple(substituted(item, substitute) for item in select.items)
    order = tuple(substituted(item, substitute) for item in select.order)
    return replace(select, items=items, order=order, windows=())


def undefined(name: str) -> LabError:
    return LabError(
        f"there is no window called {name}.", 5362, f"add WINDOW {name} AS (...) before ORDER BY."
    )
