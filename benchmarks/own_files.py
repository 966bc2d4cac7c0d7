"""Files whose format and types have to be worked out: `load_file` and `Dataflow.from_file`."""

import json
from zipfile import ZipFile

from benchmarks import copying, databases
from benchmarks.databases import digest, plain, workspace
from benchmarks.trial import Job

_JSON, _WORKBOOK, _EXPORT = "array.json", "stray.xlsx", "export.csv"
_ROWS_IN_A_SMALL_FILE = 10
_RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def detecting_read_csv(job: Job) -> object:
    connection = plain(job)
    with job.timed():
        call = f"read_csv('{job.inputs / copying.GOOD}', sample_size = -1)"
        connection.execute(f"CREATE TABLE Sales AS FROM {call}")
    return digest(connection, "Sales", copying.VALUES)


def load_csv(job: Job) -> object:
    _load(job, copying.GOOD, job.rows)
    return digest(databases.inside_workspace(job), "Sales", copying.VALUES)


def generate_export(job: Job) -> None:
    """As a German Excel saves it: a title, semicolons, decimal commas, the day first and Windows-1252."""
    with (job.inputs / _EXPORT).open("w", encoding="cp1252", newline="\r\n") as file:
        file.write("Umsätze;;;;;\nAuftrag;Datum;Kunde;Stadt;Referenz;Betrag\n")
        for n in range(job.rows):
            day, amount = f"{n % 28 + 1:02}.{n % 12 + 1:02}.2024", f"{n * 37 % 4001},{n % 100:02} €"
            file.write(f"{n};{day};Müller und Söhne {n % 50_000};Düsseldorf;R{n * 7919:030};{amount}\n")


def load_export(job: Job) -> None:
    _load(job, _EXPORT, job.rows)


def generate_json_line(job: Job) -> None:
    objects = [{"id": n, "name": f"Customer {n}", "amount": n / 4} for n in range(job.rows)]
    (job.inputs / _JSON).write_text(json.dumps(objects), encoding="utf-8")


def load_json_line(job: Job) -> None:
    _load(job, _JSON, job.rows)


def generate_stray_cell(job: Job) -> None:
    def row(number: int, column: str, text: str) -> str:
        cell = f'<c r="{column}{number}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is></c>'
        return f'<row r="{number}">{cell}</row>'

    def link(kind: str, target: str) -> str:
        one = f'<Relationship Id="one" Type="{_RELATION}/{kind}" Target="{target}"/>'
        return f"<Relationships>{one}</Relationships>"

    rows = row(1, "A", "Name") + row(2, "A", "Ann") + row(job.rows, "Z", " ")
    sheets = '<sheets><sheet name="Sales" r:id="one"/></sheets>'
    with ZipFile(job.inputs / _WORKBOOK, "w") as book:
        book.writestr("_rels/.rels", link("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{_RELATION}">{sheets}</workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", link("worksheet", "sheet.xml"))
        book.writestr("xl/sheet.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")


def load_stray_cell(job: Job) -> None:
    _load(job, _WORKBOOK, rows=1)


def prepare_small_files(job: Job) -> None:
    with workspace(job) as ws:
        for file in range(job.rows):
            lines = (f"{file},Item {n},2025-03-{n + 1:02},{n}.25\n" for n in range(_ROWS_IN_A_SMALL_FILE))
            ws.lake.write(f"files/days/{file:05}.csv", "Store,Item,Day,Amount\n" + "".join(lines))


def flow_from_small_files(job: Job) -> None:
    from labutils import Dataflow

    with workspace(job) as ws:
        with job.timed():
            Dataflow.from_file("files/days").to_table("Sales").run(ws)
        counts = ws.sql("SELECT COUNT(DISTINCT Store), COUNT(*) FROM Sales").rows
        assert counts == [(job.rows, job.rows * _ROWS_IN_A_SMALL_FILE)]


def _load(job: Job, file: str, rows: int) -> None:
    from labutils import load_file

    with workspace(job) as ws, job.timed():
        report = load_file(ws, job.inputs / file, "Sales")
    assert report.rows == rows
