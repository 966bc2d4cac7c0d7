"""The course map, for JupyterLab and the terminal, and the brief form of it that %progress shows."""

from labutils.ui.course_map.page import as_html, in_notebooks
from labutils.ui.course_map.text import as_text, brief

__all__ = ["as_html", "as_text", "brief", "in_notebooks"]
