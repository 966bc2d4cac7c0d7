"""Queries and expressions, parsed by SQLGlot.

SQLGlot reads every dialect at once, and rewrites the functions and types that it recognises. Neither is
wanted here, so it is shown only T-SQL's keywords and operators. Every name, string and type reaches it as
a numbered placeholder and is put back afterwards, which leaves each call an `exp.Anonymous`.
"""

from collections.abc import Collection

from sqlglot import exp
from sqlglot.errors import ParseError
from sqlglot.parser import Parser

from labutils.storage.types import MONEY, SqlType
from labutils.tsql.syntax import precedence
from labutils.tsql.syntax.clauses import Clause, Compound, Pivot
from labutils.tsql.syntax.cursor import Cursor, checked_name
from labutils.tsql.syntax.lexer import STRINGS, Kind, Token
from labutils.tsql.syntax.outline import Hidden, Outline

Node = exp.Expr

_LITERALS = (*STRINGS, Kind.HEX, Kind.MONEY, Kind.VARIABLE)
_DATE_PART_FUNCTIONS = (
    "DATE_BUCKET",
    "DATEADD",
    "DATEDIFF",
    "DATEDIFF_BIG",
    "DATENAME",
    "DATEPART",
    "DATETRUNC",
)
_AFTER_TABLES = ("ON", "WHERE", "WHEN", "GROUP", "HAVING", "ORDER", "UNION", "EXCEPT", "INTERSECT")


def expression(cursor: Cursor, stops: Collection[str] = ()) -> Node:
    """A value or a condition, up to a comma, one of the `stops`, or the end of the statement."""
    token = cursor.peek()
    if token.kind in (Kind.NUMBER, *STRINGS) and cursor.peek(1).key in (",", ")"):
        return _literal(cursor.next())  # most of a long VALUES list
    start = cursor.position
    node = _parse(cursor, Outline(cursor, {",", *stops}, "SELECT"))
    parts = [key for key, part in node.args.items() if part]
    if not isinstance(node, exp.Select) or parts != ["expressions"]:
        raise cursor.error("a value", start - cursor.position)
    [value] = node.expressions
    if isinstance(value, exp.Alias):
        raise cursor.error(ahead=-1)
    result: Node = value.pop()
    return result


def query(cursor: Cursor) -> Node:
    if cursor.peek().key not in ("SELECT", "("):
        raise cursor.error("SELECT")
    return _parse(cursor, Outline(cursor, ()))


def tables(cursor: Cursor) -> exp.Select:
    """What follows the FROM of an UPDATE or the USING of a MERGE, as the query SELECT * FROM it."""
    node = _parse(cursor, Outline(cursor, _AFTER_TABLES, "SELECT * FROM"))
    assert isinstance(node, exp.Select)
    return node


def literal(cursor: Cursor) -> Node:
    """A literal or a variable, where T-SQL allows no expression."""
    if cursor.take("NULL"):
        return exp.Null()
    sign, token = cursor.take("-", "+"), cursor.peek()
    if token.kind not in (Kind.NUMBER, *_LITERALS):
        raise cursor.error("a literal or a variable")
    if token.kind is Kind.VARIABLE and not token.text.startswith("@@"):
        cursor.variable()
    else:
        cursor.next()
    return exp.Neg(this=_literal(token)) if sign == "-" else _literal(token)


def cast(node: Node, type_: SqlType) -> Node:
    return exp.Anonymous(this="CAST", expressions=[node, _type(type_)])


def type_in(node: Node) -> SqlType | None:
    """The type that this argument of CAST or CONVERT names."""
    found = node.meta.get("type")
    return found if isinstance(found, SqlType) else None


def clause_in(node: Node) -> Clause | None:
    """The clause that this argument of a call, or this table in a join, stands for."""
    found = node.meta.get("clause")
    return found if isinstance(found, Clause) else None


def line_of(node: Node) -> int | None:
    name = node.find(exp.Identifier)
    return name.meta.get("script line") if name else None


def _parse(cursor: Cursor, outline: Outline) -> Node:
    try:
        [tree] = Parser().parse(outline.tokens, "")
    except ParseError as error:
        # Each token's column is its position in the batch.
        at = error.errors[0]["col"] if error.errors else cursor.position
        raise cursor.error(ahead=at - cursor.position) from None
    assert tree is not None
    for escape in tree.find_all(exp.Escape):
        if escape.expression.is_string:
            escape.set("expression", exp.Column(this=exp.Identifier(this=escape.expression.name)))
    for name in list(tree.find_all(exp.Identifier)):
        if name.this not in outline.hidden:  # a keyword or number that SQLGlot took for a name
            raise cursor.error(ahead=name.meta.get("col", cursor.position) - cursor.position)
        position, hidden = outline.hidden[name.this]
        if not _put_back(name, hidden):
            in_from = isinstance(name.parent, exp.Table)
            expected = "a table; load a file with COPY INTO first" if in_from else None
            raise cursor.error(expected, position - cursor.position)
    precedence.regroup(tree)
    return tree


def _put_back(name: exp.Identifier, hidden: Hidden) -> bool:
    if isinstance(hidden, Compound):
        return _expand_compound(name, hidden)
    if isinstance(hidden, Clause):
        return _put_back_clause(name, hidden)
    holder = name.parent
    alone = isinstance(holder, exp.Column) and len(holder.parts) == 1
    if holder and alone and (isinstance(hidden, SqlType) or hidden.kind in _LITERALS):
        holder.replace(_type(hidden) if isinstance(hidden, SqlType) else _literal(hidden))
        return True
    if isinstance(hidden, SqlType):
        return False
    if holder and alone and holder.index == 0 and _takes_date_part(holder.parent):
        holder.replace(exp.Var(this=hidden.text))  # a keyword, though it looks like a column
        return True
    if hidden.kind in _LITERALS and not (hidden.kind in STRINGS and isinstance(holder, exp.Alias)):
        return False
    name.set("this", checked_name(hidden))
    name.set("quoted", hidden.kind is not Kind.WORD)
    name.meta["script line"] = hidden.line
    return True


def _put_back_clause(name: exp.Identifier, clause: Clause) -> bool:
    holder = name.parent
    if holder is None or not isinstance(
        holder.parent, exp.Join if isinstance(clause, Pivot) else exp.Anonymous
    ):
        return False
    holder.meta["clause"] = clause
    return True


def _expand_compound(name: exp.Identifier, compound: Compound) -> bool:
    """SELECT @n += x becomes SELECT @n = @n + (x)."""
    assignment = name.parent.parent if name.parent else None
    if not isinstance(assignment, exp.EQ) or not isinstance(assignment.parent, exp.Select):
        return False
    variable = exp.Parameter(this=exp.Var(this=compound.variable))
    operator = next(kind for kind, symbol in precedence.OPERATORS.items() if symbol == compound.operator)
    assignment.set("this", variable.copy())
    assignment.set("expression", operator(this=variable, expression=exp.Paren(this=assignment.expression)))
    return True


def _takes_date_part(node: Node | None) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.upper() in _DATE_PART_FUNCTIONS


def _type(type_: SqlType) -> Node:
    node = exp.Var(this=str(type_))
    node.meta["type"] = type_
    return node


def _literal(token: Token) -> Node:
    match token.kind:
        case Kind.STRING:
            return exp.Literal(this=token.text, is_string=True)
        case Kind.UNICODE:
            return exp.National(this=token.text)
        case Kind.HEX:
            return exp.HexString(this=token.text[2:])
        case Kind.VARIABLE:
            return exp.Parameter(this=exp.Var(this=token.text))
        case Kind.MONEY:
            return cast(exp.Literal(this=token.text[1:], is_string=False), MONEY)
    return exp.Literal(this=token.text, is_string=False)
