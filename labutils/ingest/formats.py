"""Telling a file's format from its content, since names often mislead."""

import gzip
import re
import zlib
from pathlib import Path

from labutils.errors import LabError
from labutils.ingest import delimited, json_lines, workbook
from labutils.ingest.decoding import decode
from labutils.ingest.grid import Grid, OwnFile
from labutils.ingest.options import Options
from labutils.loading.formats import signatures

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.gz)?$", re.IGNORECASE)
_JSON_START = re.compile(r'[\s\[]*\{\s*"')


def read_bytes(path: Path) -> bytes:
    try:
        data = path.read_bytes()
        return gzip.decompress(data) if signatures.is_gzip(data) else data
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise LabError(f"{path} is not a whole gzip file: {error}.") from None
    except OSError as error:
        raise LabError(f"{path} cannot be read: {error.strerror}.") from None


def is_parquet(data: bytes) -> bool:
    return signatures.format_of(data) is signatures.Format.PARQUET or data[:4] == data[-4:] == b"PAR1"


def as_grid(file: OwnFile, data: bytes, options: Options) -> tuple[str, Grid]:
    """The name of the format, and the file's rows."""
    if data.startswith(_WORKBOOKS):
        return "Excel", workbook.read(file, data, options)
    decoded = decode(file.name, data, options.encoding)
    if _JSON_NAME.search(file.name) or _JSON_START.match(decoded.text):
        return "JSON Lines", json_lines.read(file, decoded, options)
    return "delimited text", delimited.read(file, decoded, options)
