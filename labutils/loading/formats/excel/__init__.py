"""The sheets of a workbook, as rows of text."""

import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from python_calamine import CalamineError

from labutils.errors import LabError
from labutils.loading.formats.excel.other_kinds import CalamineBook
from labutils.loading.formats.excel.values import Workbook
from labutils.loading.formats.excel.xlsx import XlsxBook, is_xlsx

_DAMAGE = (CalamineError, BadZipFile, zlib.error, EOFError, ParseError, LookupError, ValueError, RuntimeError)


@contextmanager
def open_workbook(path: Path, name: str) -> Iterator[Workbook]:
    """Damage may show only as the rows are read, so read them inside the block."""
    try:
        with closing(XlsxBook(path) if is_xlsx(path) else CalamineBook(path)) as book:
            yield book
    except _DAMAGE as error:
        hint = "save it again as .xlsx with no password or, if it is a zip archive, extract it."
        raise LabError(f"{name} cannot be read as an Excel workbook: {error}.", hint=hint) from None
