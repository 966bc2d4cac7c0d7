"""What a job gives back."""

from collections import Counter
from dataclasses import dataclass, field

from labutils.errors import counted
from labutils.graph import Graph
from labutils.storage.incidents import Rejection
from labutils.tsql.result import Result

_MOST_LINES = 10


@dataclass(frozen=True)
class FileRead:
    """What an EXTRACT took from one file."""

    path: str
    rows: int
    skipped: Counter[str]
    """The rows that silent:true left out, by what is wrong with them."""
    nulled: Counter[str]
    """The bad values that silent:true made null, by column."""

    @property
    def rejections(self) -> list[Rejection]:
        return [
            *(Rejection(self.path, f"the row {why}", n) for why, n in self.skipped.items()),
            *(
                Rejection(self.path, f"a bad {name} became null", n, "value")
                for name, n in self.nulled.items()
            ),
        ]

    @property
    def losses(self) -> list[str]:
        return [
            *(
                f"skipped {counted(n, 'row')}: {'it' if n == 1 else 'each'} {why}"
                for why, n in self.skipped.items()
            ),
            *(f"made {counted(n, 'bad value')} of {column} null" for column, n in self.nulled.items()),
        ]


@dataclass(repr=False)
class Job(Result):
    """A job that succeeded. Its result sets are the rows of each OUTPUT, and its messages are the report."""

    reads: list[FileRead] = field(default_factory=list)
    inserted: Counter[str] = field(default_factory=Counter)
    """Rows by database.schema.table."""
    written: dict[str, int] = field(default_factory=dict)
    """Rows by path."""
    graph: Graph = field(default_factory=lambda: Graph((), ()))

    @property
    def skipped(self) -> int:
        return sum(read.skipped.total() for read in self.reads)

    def __repr__(self) -> str:
        return "\n".join(self.messages)


def extraction(title: str, reads: list[FileRead], passed_over: int) -> str:
    headline = (
        f"{title}: extracted {counted(sum(r.rows for r in reads), 'row')} from {counted(len(reads), 'file')}."
    )
    if passed_over:
        headline += f" The filter on virtual columns left {counted(passed_over, 'file')} unread."
    elif not reads:
        headline += " No file matches the pattern."
    lines = [f"  {read.path}: silent:true {loss}." for read in reads for loss in read.losses]
    if len(lines) > _MOST_LINES:
        total = counted(sum(read.skipped.total() for read in reads), "row")
        lines[_MOST_LINES:] = [
            f"  and {len(lines) - _MOST_LINES:,} more such losses. In all, {total} skipped."
        ]
    return "\n".join([headline, *lines])
