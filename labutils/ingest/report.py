"""What `load_file` decided."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar

from labutils.errors import counted, quoted

_MOST_QUOTED = 20


@dataclass(frozen=True)
class LeftOut:
    """A row of the file that is not in the table."""

    ABOVE_HEADER: ClassVar = "above the header"
    ASKED: ClassVar = "as skip_rows asks"
    EMPTY: ClassVar = "with no values"

    unit: str
    """What `number` counts: "line", "row" or "item"."""
    number: int
    reason: str
    text: str


def left_out_notes(rows: Sequence[LeftOut]) -> list[str]:
    """Each row is named. The first ones that hold anything are quoted too."""
    notes = []
    for reason in (LeftOut.ABOVE_HEADER, LeftOut.ASKED, LeftOut.EMPTY):
        own = [row for row in rows if row.reason == reason]
        most = 0 if reason == LeftOut.EMPTY else _MOST_QUOTED
        notes += [f"Skipped {row.unit} {row.number}, {reason}: {quoted(row.text, 60)}." for row in own[:most]]
        if rest := own[most:]:
            unit = f"{rest[0].unit}s" if rest[1:] else rest[0].unit
            notes.append(f"Skipped {counted(len(rest), 'row')} {reason}, on {unit} {_ranges(rest)}.")
    return notes


def _ranges(rows: Sequence[LeftOut]) -> str:
    numbers = enumerate(sorted({row.number for row in rows}))
    runs = ([number for _, number in run] for _, run in groupby(numbers, lambda pair: pair[1] - pair[0]))
    return ", ".join(f"{run[0]} to {run[-1]}" if run[1:] else str(run[0]) for run in runs)


@dataclass(frozen=True, repr=False)
class LoadReport:
    file: str
    table: str
    """As database.schema.table."""
    format: str
    rows: int
    columns: dict[str, str]
    """Each column's T-SQL type, by name."""
    encoding: str | None = None
    separator: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    """0 where the file has no header, and None in a format that never has one."""
    notes: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
    """Every row that was not loaded, apart from the header and empty lines."""

    def __repr__(self) -> str:
        header = f"header on row {self.header_row}" if self.header_row else "no header row"
        decisions = [
            self.format,
            self.encoding and f"encoding {self.encoding}",
            self.separator and f"separator {quoted(self.separator)}",
            self.sheet and f"sheet {quoted(self.sheet)}",
            header if self.header_row is not None else None,
        ]
        width = max(map(len, self.columns))
        lines = [
            f"Loaded {counted(self.rows, 'row')} from {self.file} into {self.table}.",
            f"Read as {', '.join(filter(None, decisions))}.",
            *(f"  {name:<{width}}  {type_}" for name, type_ in self.columns.items()),
            *self.notes,
        ]
        return "\n".join(lines)
