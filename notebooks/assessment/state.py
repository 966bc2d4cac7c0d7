"""The parts of the starting state that T-SQL cannot make."""

import csv
from contextlib import suppress

from labutils import LabError, Workspace


def lakehouse(ws: Workspace) -> None:
    ws.create_database("Cinemas", "lakehouse")


def history(ws: Workspace) -> None:
    """A request that is meant to fail divides by zero."""
    lines = ws.lake.path("start/requests.csv").read_text(encoding="utf-8").splitlines()
    for program, label, works in csv.reader(lines):
        with ws.session.another(program=program) as session, suppress(LabError):
            session.sql(f"SELECT COUNT(*) / {works} FROM dbo.DimFilm OPTION (LABEL = '{label}')")
