"""Telling the user of the rows that a load or a query rejected."""

from labutils.loading import error_files, report
from labutils.loading.report import Diagnosis
from labutils.storage.incidents import Rejection
from labutils.storage.locations import Location
from labutils.tsql.session import Session


def announce(session: Session, rejects: list[Diagnosis]) -> None:
    session.emit(report.rejected_rows(rejects))
    for reject in rejects:
        session.store.on_incident(Rejection(reject.place, reject.cause))


def report_on(
    session: Session, rejects: list[Diagnosis], notes: list[str], error_folder: Location | None, as_json: bool
) -> None:
    """The rows are also written to `error_folder`, if there is one."""
    if rejects:
        announce(session, rejects)
    if rejects and error_folder:
        written = error_files.write(session.store, error_folder, rejects, as_json)
        session.emit(f"The rejected rows and their reasons are in {written}.")
    for note in notes:
        session.emit(note)
