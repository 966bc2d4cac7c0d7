"""%browse."""

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, line_magic, magics_class
from IPython.display import display

from labutils.errors import LabError
from labutils.ui.following import following
from labutils.workspace import Workspace


@magics_class
class BrowseMagics(Magics):
    """A workspace has one browser however many cells show it, so the work after each cell does not grow."""

    def __init__(self, shell: InteractiveShell, ws: Workspace) -> None:
        super().__init__(shell)
        self.ws = ws

    @line_magic
    def browse(self, line: str) -> None:
        """%browse shows the databases, their tables, and the files of the lake."""
        from labutils.ui.browser import WorkspaceBrowser  # widgets would slow down every set-up cell

        if line.strip():
            raise LabError("%browse takes nothing after it.", hint="run it alone, and type the name in Find.")
        assert self.shell
        for widget in following(self.shell).widgets_on(self.ws):
            if isinstance(widget, WorkspaceBrowser):
                widget.keep_up()
                display(widget)
                return
        display(WorkspaceBrowser(self.ws))
