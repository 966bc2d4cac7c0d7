"""What only the page can show of the widgets: an upload, a double click and the clipboard."""

from playwright.sync_api import expect

SET_UP = "start_lab("


def upload(page, widget, name, content):
    with page.expect_file_chooser() as chooser:
        widget.get_by_role("button", name="Upload").click()
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": content})


def test_an_upload_is_loaded_and_outlasts_the_set_up(workbook):
    page, notebook = workbook.page, workbook.open("04_bulk_load_and_bad_rows")
    rows = 12_000
    content = ("Id,Text\r\n" + "".join(f"{n},{'x' * 1000}\r\n" for n in range(rows))).encode()
    assert len(content) > 10 * 2**20  # more than the server takes in one message
    notebook.run(SET_UP)
    wizard = notebook.run("BulkLoadWizard(ws)")
    upload(page, wizard, "Zoë's sales.csv", content)
    expect(wizard).to_contain_text(f"Saved my-files/Zoë's sales.csv, {len(content):,} bytes")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    wizard.get_by_role("button", name="Copy script").click()
    expect(wizard.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith("CREATE TABLE")

    notebook.run(SET_UP)
    notebook.select("BulkLoadWizard(ws)")
    expect(wizard).to_contain_text("Press Refresh")
    wizard.get_by_role("button", name="Refresh").click()
    wizard.get_by_role("button", name="Run").click()
    expect(wizard).to_contain_text(f"now exists, with {rows:,} rows")


def test_a_double_click_opens_one_folder(workbook):
    page, notebook = workbook.page, workbook.open("04_bulk_load_and_bad_rows")
    notebook.run(SET_UP)
    source = 'ws.lake.assign_role("Storage Blob Data Reader")\nBulkLoadWizard(ws, "/")'
    wizard = notebook.run_new(source, below=SET_UP)
    wizard.get_by_role("option", name="inbox/").click()
    expect(wizard.get_by_role("option", name="carriers/")).to_be_visible()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    wizard.get_by_role("option", name="depots/").click()
    expect(wizard).to_contain_text("/inbox/depots")
