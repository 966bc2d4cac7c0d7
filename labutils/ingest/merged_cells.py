"""A cell that is merged down rows shows its value beside each of them, but stores it only in the first."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from labutils.errors import LabError, quoted
from labutils.ingest.grid import is_blank
from labutils.ingest.options import Options
from labutils.loading.formats.cells import StoredNumber
from labutils.loading.formats.excel.values import Merge, column_letters
from labutils.loading.source import Place
from labutils.storage.lake import LakeFile


def filled(
    file: LakeFile, rows: Iterable[Place], merges: Sequence[Merge], options: Options
) -> Iterator[Place]:
    """The rows, with a merged cell's value in each that holds anything else."""
    by_top = defaultdict[int, list[Merge]](list)
    for merge in merges:
        by_top[merge.top].append(merge)
    values: dict[Merge, str] = {}
    for row in rows:
        values = {merge: value for merge, value in values.items() if merge.bottom >= row.number}
        fields = list(row.fields)
        for merge, value in () if is_blank(row) else values.items():
            is_wanted = row.number >= (options.header_row or 0) and not options.skips(row)
            if is_wanted and options.fill_merged is None and _is_number(value):
                raise _in_doubt(file, merge, value)
            fields += [None] * (merge.column - len(fields))
            fields[merge.column - 1] = value
        for merge in by_top.get(row.number, ()):
            if merge.column <= len(fields) and (own := fields[merge.column - 1]):
                values[merge] = own
        yield row._replace(fields=tuple(fields))


def _is_number(value: str) -> bool:
    is_whole = type(value) is str and value.removeprefix("-").isdigit()
    return is_whole or isinstance(value, StoredNumber)


def _in_doubt(file: LakeFile, merge: Merge, value: str) -> LabError:
    return LabError(
        f"{file}, row {merge.top}: the number {quoted(value)} in {column_letters(merge.column)}{merge.top} "
        f"is merged down to row {merge.bottom}.",
        hint="pass fill_merged=True to repeat merged cells in each row, as suits an order's number, "
        "or fill_merged=False to keep them in the first only, so that an amount is counted once.",
    )
