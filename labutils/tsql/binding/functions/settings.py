"""The server's properties, and SESSION_CONTEXT. Each gives its value's own type, and no SQL_VARIANT."""

from dataclasses import replace

from labutils.errors import Unsupported, listed
from labutils.storage import types
from labutils.tsql.binding.functions.call import Call
from labutils.tsql.binding.functions.registry import function
from labutils.tsql.plan.expressions import Expression, constant


@function("SERVERPROPERTY", 1)
def server_property(call: Call) -> Expression:
    name, platform = _name(call), call.scope.context.database.platform
    everywhere = {"Collation": platform.collation, "InstanceName": None, "ServerName": "labutils"}
    everywhere["ResourceLastUpdateDateTime"] = None  # there is no Resource database here
    known = {**everywhere, **platform.server_properties}
    for own, value in known.items():
        if own.lower() == name.lower():
            return constant(value, types.INT if isinstance(value, int) else types.SYSNAME)
    raise Unsupported(f"the server property {name}", f"these work: {listed(known)}.")


@function("FULLTEXTSERVICEPROPERTY", 1)
def full_text_property(call: Call) -> Expression:
    """A script from Management Studio asks this before it turns full-text search on."""
    if (name := _name(call)).lower() != "isfulltextinstalled":
        raise Unsupported(f"the full-text property {name}", "only IsFullTextInstalled works, and is 0.")
    return constant(0, types.INT)


@function("SESSION_CONTEXT", 1)
def session_context(call: Call) -> Expression:
    if not call[0].type.is_unicode:
        raise call.invalid(0)
    key = _name(call)
    call.scope.depend_on_now()  # its type is that of the value which it has now
    found = call.scope.session.context.get(key)
    if found is None or found.value is None:
        return constant(None, types.nvarchar(4000))
    return replace(constant(found.value, found.type), nullable=True)


def _name(call: Call) -> str:
    if not call[0].is_fixed:
        raise Unsupported(f"{call.name} of a column", "give a literal or a variable.")
    return str(call.scope.peek(call[0]))
