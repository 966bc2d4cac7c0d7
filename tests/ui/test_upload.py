"""The kernel's end of an upload. tests/browser/test_own_files.py has the page's."""

import pytest

from labutils.course.workbook import my_files_folder
from labutils.ui import connect
from labutils.ui.browser import WorkspaceBrowser
from labutils.ui.wizard import BulkLoadWizard, CopyDataWizard

CONTENT = b"Id,Name\r\n1,Ann\r\n"


@pytest.fixture
def ws(shell, synapse):
    connect(synapse)
    return synapse


def send(upload, name, content, starts=(0,), size=None):
    for start, end in zip(starts, (*starts[1:], len(content)), strict=True):
        part = {"name": name, "size": size or len(content), "start": start, "number": 0, "files": 1}
        upload.button._handle_custom_msg(part, [memoryview(content[start:end])])
    return upload.message.value


def test_the_browser_saves_a_file_and_shows_it(ws, tmp_path):
    browser = WorkspaceBrowser(ws)
    assert not (tmp_path / "my-files").exists()
    assert "Saved my-files/a&amp;b.csv" in send(browser.upload, "a&b.csv", CONTENT)
    assert ">1,Ann<" in browser.page.value


@pytest.mark.parametrize("kind", [BulkLoadWizard, CopyDataWizard])
def test_a_wizard_opens_what_was_uploaded_and_needs_no_role_for_it(ws, tmp_path, kind):
    wizard = kind(ws)
    assert "Saved my-files/b.csv, 16 bytes" in send(wizard.browser.upload, "b.csv", CONTENT, (0, 5, 9))
    wizard.run.click()
    assert ws.sql("SELECT * FROM b").rows == [(1, "Ann")]
    assert "Saved as my-files/b-2.csv" in send(wizard.browser.upload, "b.csv", CONTENT + b"2,Bo\r\n")
    assert (tmp_path / "my-files/b.csv").read_bytes() == CONTENT


def test_an_upload_that_is_cut_short_saves_nothing(ws, tmp_path):
    upload = WorkspaceBrowser(ws).upload
    assert "Uploading b.csv: 50%" in send(upload, "b.csv", CONTENT, size=32)
    assert "was lost" in send(upload, "b.csv", CONTENT, starts=(9,))
    assert not (tmp_path / "my-files").exists()


def test_without_the_extension_a_click_names_the_folder(ws, tmp_path):
    upload = WorkspaceBrowser(ws).upload
    upload.button._handle_custom_msg({"event": "click"}, [])
    assert str(tmp_path / "my-files") in upload.message.markup.plain


def test_a_notebook_in_a_subfolder_shares_the_labs_folder(tmp_path):
    for folder in ("my-files", "labs/my-files", "labs/week 1", "other"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "labs/01_copy_csv.ipynb").touch()
    assert my_files_folder(tmp_path / "labs/week 1") == tmp_path / "labs/my-files"
    assert my_files_folder(tmp_path / "other") == tmp_path / "other/my-files"
