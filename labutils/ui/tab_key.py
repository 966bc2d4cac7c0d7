"""Tab in a %%tsql cell."""

import re
from collections.abc import Iterator
from contextlib import suppress

from IPython.core.completer import Completion, IPCompleter
from IPython.core.interactiveshell import InteractiveShell

from labutils.completion.suggestions import suggest
from labutils.errors import LabError
from labutils.workspace import Workspace

_MAGIC_LINE = re.compile(r"\s*%%tsql\b.*\n?")


def register(shell: InteractiveShell, ws: Workspace) -> None:
    """IPython's matchers are not used, since one that finds nothing cannot keep Python's names out."""
    completer = shell.Completer

    def completions(text: str, offset: int) -> Iterator[Completion]:
        magic = _MAGIC_LINE.match(text)
        if not magic:
            yield from IPCompleter.completions(completer, text, offset)
        elif "\n" in text[magic.end() - 1 : offset]:
            with suppress(LabError):  # the workspace is closed, which running the cell will say
                for found in suggest(ws.session, text[magic.end() :], offset - magic.end()):
                    yield Completion(magic.end() + found.start, offset, found.text, type=found.kind)

    completer.completions = completions  # type: ignore[method-assign]
