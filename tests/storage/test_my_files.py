import os
import shutil
from io import BytesIO

import pytest

from labutils import LabError, Workspace
from labutils.storage.locations import Location
from labutils.wizard.browsing import save_upload

URL = "https://lab.dfs.core.windows.net"
posix_only = pytest.mark.skipif(os.name == "nt", reason="Windows restricts links and file names")


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "labs/my-files").mkdir(parents=True)
    (folder / "a.csv").write_bytes(b"1\r\n2\r\n")
    return folder


@pytest.fixture
def ws(synapse, folder):
    synapse.store.lake.show_my_files(folder)
    synapse.sql("CREATE TABLE t (n INT)")
    return synapse


def loaded(ws, path, options="FIRSTROW = 1"):
    script = f"TRUNCATE TABLE t; COPY INTO t FROM '{URL}/{path}' WITH ({options}); SELECT n FROM t ORDER BY n"
    return [n for (n,) in ws.sql(script).rows]


def copies(ws):
    return sorted(path.name for path in ws.folder.rglob("*.csv"))


def test_each_change_to_the_folder_is_seen_at_once(ws, folder):
    assert loaded(ws, "my-files/a.csv") == [1, 2]
    (folder / "a.csv").write_bytes(b"3\r\n4\r\n")
    assert loaded(ws, "my-files/a.csv") == [3, 4]
    (folder / "old").mkdir()
    (folder / "a.csv").rename(folder / "old/b.csv")
    (folder / "c.csv").write_bytes(b"5\r\n")
    assert (ws.lake.files(), loaded(ws, "my-files")) == (["my-files/c.csv", "my-files/old/b.csv"], [3, 4, 5])
    shutil.rmtree(folder)
    assert (ws.lake.files(), ws.store.lake.containers(), folder.exists()) == ([], [], False)


def test_only_a_file_that_is_read_is_copied_and_only_once(ws, folder):
    (folder / "large.csv").write_bytes(b"7\r\n")
    ws.lake.files()
    ws.store.lake.for_glimpse(Location("my-files", "large.csv"))
    for path in ("my-files", "my-files/lrage.csv"):
        with pytest.raises(LabError):
            ws.lake.file(path)
    assert copies(ws) == []
    first = ws.lake.file("my-files/a.csv").local
    loaded(ws, "my-files/a.csv")
    assert (copies(ws), ws.lake.file("my-files/a.csv").local) == (["a.csv"], first)
    assert first.stat().st_mtime_ns == (folder / "a.csv").stat().st_mtime_ns


def test_a_copy_of_a_file_that_is_still_growing_is_not_used(ws, folder, monkeypatch):
    def copy_and_grow(source, target):
        target.write_bytes(source.read_bytes())
        source.write_bytes(b"1\r\n2\r\n3\r\n")

    monkeypatch.setattr(shutil, "copyfile", copy_and_grow)
    with pytest.raises(LabError, match="still being written"):
        loaded(ws, "my-files/a.csv")
    assert copies(ws) == []


@pytest.mark.parametrize(
    "attempt",
    [
        lambda ws: ws.lake.write("my-files/a.csv", "x"),
        lambda ws: ws.lake.write("my-files/a.csv/b.csv", "x"),
        lambda ws: ws.lake.delete("my-files/a.csv"),
        lambda ws: loaded(ws, "my-files/bad.csv", "MAXERRORS = 1, ERRORFILE = '/a.csv'"),
    ],
)
def test_an_original_cannot_be_changed(ws, folder, attempt):
    (folder / "bad.csv").write_bytes(b"x\r\n")
    with pytest.raises(LabError, match=r"my-files/a\.csv is one of your own files"):
        attempt(ws)
    assert (folder / "a.csv").read_bytes() == ws.lake.read("my-files/a.csv") == b"1\r\n2\r\n"


def test_rejected_rows_stay_in_the_workspace_whatever_happens_to_the_folder(ws, folder):
    (folder / "a.csv").write_bytes(b"1\r\nx\r\n")
    assert loaded(ws, "my-files/a.csv", "MAXERRORS = 1, ERRORFILE = '/rejects'") == [1]
    assert [path.name for path in folder.iterdir()] == ["a.csv"]
    (folder / "a.csv").unlink()
    ws.close()
    with Workspace(ws.folder) as again:
        again.store.lake.show_my_files(folder)
        _, rows = again.lake.files("my-files")
        assert again.lake.read(rows) == b"x\r\n"


def test_clutter_is_left_out(ws, folder):
    (folder / ".ipynb_checkpoints").mkdir()
    for name in (".ipynb_checkpoints/a-checkpoint.csv", "~$a.xlsx", ".DS_Store", "Thumbs.db", "b.crdownload"):
        (folder / name).write_bytes(b"9\r\n")
    assert (ws.lake.files(), loaded(ws, "my-files")) == (["my-files/a.csv"], [1, 2])
    (folder / "a.csv").unlink()
    assert ws.store.lake.containers() == []


@pytest.mark.parametrize(
    ("on_disk", "in_lake"),
    [("my sales [1].csv",) * 2, ("Zoë & co.csv",) * 2, ("cafe\N{COMBINING ACUTE ACCENT}.csv", "café.csv")],
)
def test_odd_names(ws, folder, on_disk, in_lake):
    (folder / os.fsdecode(on_disk.encode())).write_bytes(b"8\r\n")
    assert f"my-files/{in_lake}" in ws.lake.files()
    assert loaded(ws, f"my-files/{in_lake}") == [8]


@posix_only
def test_a_link_out_of_the_folder_is_not_followed(ws, folder):
    (folder.parent / "outside.csv").write_bytes(b"6\r\n")
    (folder / "link.csv").symlink_to(folder.parent / "outside.csv")
    (folder / "up").symlink_to(folder.parent)
    assert ws.lake.files() == ["my-files/a.csv", "my-files/link.csv"]
    for path in ("link.csv", "up/outside.csv"):
        with pytest.raises(LabError, match="leads outside"):
            ws.lake.read(f"my-files/{path}")


def test_an_upload_never_replaces_or_hides_a_different_file(ws, folder):
    ws.lake.write("my-files/a-2.csv", "written in the lake")
    contents = [b"1\r\n2\r\n", b"3\r\n4\r\n", b"3\r\n4\r\n", b""]
    saved = [save_upload(ws, "a.csv", BytesIO(content))[:2] for content in contents]
    assert saved == [("a.csv", False), ("a-3.csv", True), ("a-3.csv", False), ("a-4.csv", True)]
    held = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert held == {"a.csv": b"1\r\n2\r\n", "a-3.csv": b"3\r\n4\r\n", "a-4.csv": b""}


@pytest.mark.parametrize("name", ["", "..", "../b.csv", "x\\..\\b.csv", "~$a.xlsx", ".hidden"])
def test_an_upload_that_the_lake_could_not_show_is_refused(ws, folder, name):
    with pytest.raises(LabError, match="was not saved"):
        save_upload(ws, name, BytesIO(b"1"))
    assert [path.name for path in folder.parent.rglob("*")] == ["my-files", "a.csv"]


@pytest.mark.parametrize(
    ("location", "hint"),
    [
        (f"{URL}/data/beside.csv", "drag it into the folder my-files. Then write my-files/beside.csv"),
        (f"{URL}/my-files/beside.csv", "drag it into the folder my-files"),
        ("beside.csv", f"Then write '{URL}/my-files/beside.csv'"),
        (f"{URL}/data/a.csv", "did you mean my-files/a.csv"),
        ("my-files/a.csv", f"did you mean '{URL}/my-files/a.csv'"),
        (f"{URL}/data/other.csv", "press Upload"),
        ("C:\\Users\\me\\other.csv", "press Upload"),
    ],
)
def test_copy_says_how_to_add_a_file_that_it_does_not_find(ws, folder, location, hint):
    (folder.parent / "beside.csv").touch()
    with pytest.raises(LabError) as raised:
        ws.sql(f"COPY INTO t FROM '{location}'")
    assert hint in raised.value.hint
