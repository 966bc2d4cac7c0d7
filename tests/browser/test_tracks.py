from playwright.sync_api import expect


def test_a_track_is_chosen_from_the_keyboard_remembered_and_followed(workbook):
    course_map = workbook.page.locator("#labutils-map")
    one_day = course_map.get_by_role("button", name="One day")
    one_day.press("Enter")
    expect(course_map).to_contain_text("One day: 0 of")
    expect(one_day).to_be_focused()
    workbook.reload()
    expect(workbook.map_row("00")).to_contain_text("Optional: 3")
    expect(one_day).to_have_attribute("aria-pressed", "true")

    workbook.open("01").select("--exercise lisbon_file")
    front = workbook.page.locator(".jp-NotebookPanel:visible")
    expect(front.locator(".labutils-optional").first).to_contain_text("Exercise 3")
    workbook.page.evaluate(
        "(book => book.scrollToItem(book.widgets.length - 1))(jupyterapp.shell.currentWidget.content)"
    )
    onward = front.get_by_text("Next in your track, One day:")
    expect(onward).to_be_visible()
    expect(front.get_by_text("Next: 02")).to_be_hidden()
    onward.get_by_role("link").click()
    expect(workbook.page.get_by_role("tab", selected=True, name="06_star_schema")).to_be_visible()

    workbook.map_row("00")
    (workbook.folder.parent / "home/progress.json").write_text("{", encoding="utf-8")
    course_map.get_by_role("button", name="Two days").click()
    expect(workbook.page.get_by_text("The track was not changed")).to_be_visible()
