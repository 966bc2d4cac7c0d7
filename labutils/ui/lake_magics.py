"""%lake and %peek."""

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, line_magic, magics_class
from IPython.core.magic_arguments import argument, magic_arguments, parse_argstring
from IPython.display import display

from labutils.ui.markup import Markup
from labutils.ui.peek import peek
from labutils.ui.tables import table
from labutils.workspace import Workspace


@magics_class
class LakeMagics(Magics):
    def __init__(self, shell: InteractiveShell, ws: Workspace) -> None:
        super().__init__(shell)
        self.ws = ws

    @line_magic
    def lake(self, line: str) -> None:
        """%lake [FOLDER] lists the files of the lake."""
        display(listing(self.ws, line.strip()))

    @magic_arguments()
    @argument("path", nargs="+", help="container/folder/file")
    @argument("--lines", type=int, default=5)
    @line_magic
    def peek(self, line: str) -> None:
        """Show the first lines of a text file or a workbook, or the columns of a Parquet file."""
        options = parse_argstring(self.peek, line)
        display(peek(self.ws, " ".join(options.path), max(options.lines, 0)))


def listing(ws: Workspace, path: str) -> Markup:
    return table(
        ["File", "Bytes"], [(name, ws.lake.file(name).local.stat().st_size) for name in ws.lake.files(path)]
    )
