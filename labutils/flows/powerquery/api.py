"""Running M from Python."""

from collections.abc import Callable, Mapping

from labutils.flows.powerquery import destinations, outline, results
from labutils.flows.powerquery.context import Evaluation
from labutils.flows.powerquery.mashup import Mashup
from labutils.flows.powerquery.parser import parse
from labutils.flows.powerquery.results import QueryResult
from labutils.modelling.dataflow.reports import FlowRun
from labutils.modelling.dataflow.steps import TableDestination
from labutils.storage import arguments
from labutils.tsql.client import ClientSession
from labutils.workspace import Workspace


def preview(
    ws: Workspace | ClientSession,
    text: str,
    query: str | None = None,
    step: str | None = None,
    rows: int | None = 100,
    parameters: Mapping[str, object] | None = None,
) -> QueryResult:
    """The first rows after one applied step of a query, by default its result. Nothing is written."""
    document = parse(arguments.text("text", text, '"let Source = 1 in Source"'))
    chosen = outline.chosen(document, query)
    mashup = Mashup(document, Evaluation(session_of(ws)), chosen.name, parameters or {})
    title = step or chosen.name
    with mashup.working(), mashup.evaluation.in_step(title):
        return results.result_of(mashup.value(chosen, step), title, rows)


def refresh(
    session: ClientSession,
    text: str,
    parameters: Mapping[str, object] | None = None,
    culture: str = "en-US",
    item_name: Callable[[str], str] = str,
) -> FlowRun:
    """Loads every destination, or none. `item_name` gives the name of the Fabric item with an id."""
    return destinations.refresh(_mashup(session, text, parameters, culture, item_name))


def validate(session: ClientSession, text: str) -> list[str]:
    """Plans a refresh without running it, as saving a dataflow does. Gives the tables that it would load."""
    mashup = _mashup(session, text, None, "en-US", str)
    with mashup.working():
        return [
            step.table for step in destinations.planned(mashup).steps if isinstance(step, TableDestination)
        ]


def required_parameters(text: str) -> list[str]:
    return [query.name for query in parse(text).queries if outline.is_required(query)]


def has_destinations(text: str) -> bool:
    return any(map(destinations.has_one, parse(text).queries))


def _mashup(
    session: ClientSession,
    text: str,
    parameters: Mapping[str, object] | None,
    culture: str,
    item_name: Callable[[str], str],
) -> Mashup:
    document = parse(arguments.text("text", text, '"section Section1; ..."'))
    loaded = [query.name for query in document.queries if destinations.has_one(query)]
    main = loaded[0] if len(loaded) == 1 else None
    return Mashup(document, Evaluation(session, culture, item_name), main, parameters or {}, is_refresh=True)


def session_of(ws: Workspace | ClientSession) -> ClientSession:
    arguments.require("ws", ws, (Workspace, ClientSession), "a Workspace")
    return ws.session if isinstance(ws, Workspace) else ws
