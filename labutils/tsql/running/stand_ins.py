"""A stand-in opens what its secret does, but is another text. So a procedure may not use one as a value."""

from collections.abc import Iterator
from dataclasses import is_dataclass

from sqlglot import exp

from labutils.storage.issued import STAND_IN
from labutils.tsql.syntax import statements as s


def is_used_as_a_value(procedure: s.DefineProcedure) -> bool:
    """Whether one is compared, stored or selected, as it stands or in the variable that it was given to."""
    parts = list(_parts(procedure.body))
    given = [(parameter.name, parameter.default) for parameter in procedure.parameters]
    given += [value for part in parts if isinstance(part, s.SetVariables) for value in part.values]
    # Text with a space in it is SQL that is being put together, and may be logged or tested.
    holders = {name.lower() for name, node in given if any(" " not in text for text in _stand_ins(node))}

    def holds_one(part: object) -> bool:
        variables = {each.name.lower() for each in _parts(part) if isinstance(each, exp.Parameter)}
        return bool(variables & holders or _stand_ins(part))

    return any(map(holds_one, filter(_needs_values, parts)))


def _needs_values(part: object) -> bool:
    match part:
        case s.Insert(source=s.Execute()) | exp.Is():
            return False
        case exp.Select():
            return not any(map(_is_assignment, part.expressions))
        case exp.Predicate():
            return not _is_assignment(part)
    return isinstance(part, s.Insert | s.Change | s.Merge)


def _is_assignment(node: exp.Expr) -> bool:
    is_selected = isinstance(node.parent, exp.Select) and node.arg_key == "expressions"
    return is_selected and isinstance(node, exp.EQ) and isinstance(node.this, exp.Parameter)


def _stand_ins(item: object) -> list[str]:
    literals = (part.name for part in _parts(item) if isinstance(part, exp.Literal | exp.National))
    return list(filter(STAND_IN.search, literals))


def _parts(item: object) -> Iterator[object]:
    """A statement or expression, and all those inside it."""
    if isinstance(item, exp.Expr):
        yield from item.walk()
    elif isinstance(item, list | tuple):
        for each in item:
            yield from _parts(each)
    elif is_dataclass(item):
        yield item
        yield from _parts(list(vars(item).values()))
