"""What a pack without answers leaves of an author's Markdown."""

import pytest

from labutils.course.comments import out_of_markdown


@pytest.mark.parametrize(
    "text",
    [
        "Press the ` key.\n\n{} Then `run`.",
        "Press the ` key.\r\n{}",
        "A \\` is a backtick. {}",
        "Two `` of them. {}",
        "About ~~~ 5.\n\n{}\n\n~~~\nx\n~~~",
        "```sql\nSELECT '```'\n```\n{}\n```\nx\n```",
    ],
)
def test_a_stray_mark_keeps_no_comment_in(text):
    assert out_of_markdown(text.format("<!-- It is `B`. -->")) == text.format("")


@pytest.mark.parametrize(
    "text",
    ["```xml\n<a>\n\n<!-- a -->\n```", "- ```xml\n  <a/>\n\n  <!-- a -->\n  ```", "``a ` <!-- a -->``"],
)
def test_a_comment_in_code_is_shown(text):
    assert out_of_markdown(text) == text
