import gzip
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from labutils import LabError
from labutils.storage.lake import LakeFile
from labutils.storage.locations import Location
from labutils.wizard.glimpse import glimpse

TEXT = "é,1\r\nb\nc"
LINES = [(1, "CRLF", "é,1"), (2, "LF", "b")]


def parquet(values):
    pq.write_table(pa.table({"n": pa.array(values, pa.int64())}), content := BytesIO())
    return content.getvalue()


@pytest.fixture
def look(tmp_path):
    def look(content):
        (tmp_path / "file").write_bytes(content)
        return glimpse(LakeFile(Location("files", "misleading.csv"), tmp_path / "file"), 2)

    return look


@pytest.mark.parametrize(
    ("content", "kind", "rows"),
    [
        (b"", "Empty", []),
        (TEXT.encode("utf-8-sig"), "UTF-8 text", LINES),
        (TEXT.encode("utf-16"), "UTF-16 text", LINES),
        ("Brünnau,1\r\n".encode("cp1252"), "Windows-1252 text", [(1, "CRLF", "Brünnau,1")]),
        ("1;Москва".encode("cp1251"), "Windows-1251 text", [(1, "", "1;Москва")]),
        (TEXT.encode("utf-16-be"), "UTF-16 text", LINES),
        (gzip.compress(TEXT.encode()), "UTF-8 text, compressed with gzip", LINES),
        (b"\x89PNG\r\n\x1a\n\x00", "Binary", [(0, "89 50 4e 47 0d 0a 1a 0a 00")]),
        (parquet([7, None, 9]), "Parquet, 3 rows", [(7,), (None,)]),
        (parquet([]), "Parquet, 0 rows", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_is_known_by_its_content(look, content, kind, rows):
    seen = look(content)
    assert (seen.kind, seen.rows) == (kind, rows)


@pytest.mark.parametrize(
    "content", [parquet([1])[:-9], gzip.compress(b"abc" * 99)[:-9]], ids=["parquet", "gzip"]
)
def test_a_damaged_file_is_named(look, content):
    with pytest.raises(LabError, match=r"files/misleading\.csv"):
        look(content)


def test_a_workbook_shows_the_top_of_its_first_filled_sheet(look, xlsx):
    seen = look(xlsx(Cover=[], Sales=[["id", "city"], [], [1], [2, "York"]], Notes=[["x"]]))
    assert seen.kind == 'Excel, sheet "Sales". The workbook also has "Cover" and "Notes"'
    assert (seen.columns, seen.rows) == (["Row", "A", "B"], [(1, "id", "city"), (3, "1", "")])


def test_only_the_start_of_an_endless_line_is_read(look):
    seen = look(gzip.compress("€".encode() * 1_000_000)[:-9])
    [(_, _, text)] = seen.rows
    assert set(text) == {"€"}
    assert len(text) < 100_000
