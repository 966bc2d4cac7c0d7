import pytest

from labutils import LabError


@pytest.fixture(autouse=True)
def _files(sqlserver):
    for path in ("data/raw/log.csv", "data/raw/O'Neil  -1.txt", "data/daily/a.csv"):
        sqlserver.lake.write(path, "one\ntwo\n")


@pytest.mark.parametrize(
    "path",
    [
        "/data/raw/",
        " data//raw ",
        "'data/raw'",
        "./data/raw",
        "data\\raw",
        "abfss://data@a.dfs.core.windows.net/raw",
    ],
)
def test_a_folder_can_be_written_as_people_write_it(run, path):
    assert run(f"%lake {path}").plain == run("%lake data/raw").plain


def test_a_wildcard_lists_what_copy_would_read(run):
    listed = [line.split()[0] for line in run("%lake data/*.csv").plain.splitlines()[2:]]
    assert listed == ["data/daily/a.csv", "data/raw/log.csv"]


@pytest.mark.parametrize(
    "line",
    ["/data/raw/log.csv --lines 1", '--lines=1 "data/raw/log.csv"', "--lines 1 data/raw/O'Neil  -1.txt"],
)
def test_peek_takes_the_rest_of_the_line_for_the_path(run, line):
    shown = run(f"%peek {line}").plain
    assert ("one" in shown, "two" in shown) == (True, False)


@pytest.mark.parametrize("magic", ["%lake", "%peek"])
@pytest.mark.parametrize(
    ("path", "hint"),
    [
        ("data/rwa", "data holds daily/ and raw/. To add a file"),
        ("data/raw/lgo.csv", "did you mean raw/log.csv?"),
        ("dta/raw", "its containers are data."),
        ("my-files/other.csv", "has no files yet"),
        ("sales.csv", "sales.csv is beside the notebooks"),
        ("my sales.csv", "my sales.csv is beside the notebooks"),
        ("data/raw/sales.csv", "sales.csv is beside the notebooks"),
    ],
)
def test_a_path_that_names_nothing_says_what_to_do(run, tmp_path, magic, path, hint):
    for name in ("sales.csv", "my sales.csv"):
        (tmp_path / name).touch()
    with pytest.raises(LabError) as raised:
        run(f"{magic} {path}")
    assert hint in raised.value.hint


def test_an_emptied_folder_says_so(run, sqlserver):
    for path in sqlserver.lake.files("data/daily"):
        sqlserver.lake.delete(path)
    assert run("%lake data/daily").plain == "data/daily holds no files."
