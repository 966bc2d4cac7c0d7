"""The functions that stand in a FROM clause."""

from labutils.errors import LabError, Unsupported
from labutils.storage import types
from labutils.storage.database_options import require_level
from labutils.storage.types import Family
from labutils.tsql.binding.functions.call import Call
from labutils.tsql.binding.functions.registry import Kind, function
from labutils.tsql.binding.values import common_type
from labutils.tsql.plan.expressions import Failure, applied, native, refusing
from labutils.tsql.plan.queries import Query, native_query, placeholder

_ORDINAL = placeholder("ordinal", types.BIGINT, nullable=False)


@function("STRING_SPLIT", 2, 3, kind=Kind.TABLE)
def string_split(call: Call) -> Query:
    failure = Failure(214, "the separator of STRING_SPLIT must be one character.")
    separator = refusing(call.text(1), lambda x: f"length({x}) IS DISTINCT FROM 1", failure)
    pieces, value = (
        applied("string_split", call.text(0).type, call.text(0), separator),
        placeholder("value", call.text_type()),
    )
    if len(call) > 2 and call[2].known not in (0, 1):
        raise LabError("the third argument of STRING_SPLIT must be the literal 0 or 1.", 4199)
    if len(call) < 3 or not call[2].known:
        return native_query([value], lambda p: f"SELECT unnest({p}) AS c1", pieces)
    numbered = "SELECT unnest(p) AS c1, unnest(range(1, len(p) + 1)) AS c2"
    return native_query([value, _ORDINAL], lambda p: f"{numbered} FROM (SELECT {p} AS p)", pieces)


@function("GENERATE_SERIES", 2, 3, kind=Kind.TABLE)
def generate_series(call: Call) -> Query:
    def series(*ends_and_step: str) -> str:
        return (
            f"SELECT CAST(n AS {type_.duckdb}) AS c1 FROM generate_series({', '.join(ends_and_step)}) AS s(n)"
        )

    require_level(call.scope.context.database.options, 160, "GENERATE_SERIES")
    type_ = common_type(call.values)
    if type_.family is Family.DECIMAL:
        raise Unsupported("GENERATE_SERIES of decimals", "generate integers, and scale them.")
    if type_.family is not Family.INTEGER:
        raise call.invalid(next(at for at in range(len(call)) if call[at].type.family is not Family.INTEGER))
    ends = call.integer(0), call.integer(1)
    step = native(types.INT, lambda start, stop: f"CASE WHEN {start} <= {stop} THEN 1 ELSE -1 END", *ends)
    if len(call) > 2:
        failure = Failure(4199, "the step of GENERATE_SERIES cannot be 0.")
        step = refusing(call.integer(2), lambda n: f"{n} = 0", failure)
    return native_query([placeholder("value", type_, nullable=False)], series, *ends, step)
