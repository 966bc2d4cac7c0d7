"""%section, which puts a lab at the start of any of its sections."""

import re

from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import Magics, line_magic, magics_class, no_var_expand
from IPython.display import display

from labutils.course.labs import Lab
from labutils.course.sections import section_named, sections_of
from labutils.ui.replay import replay_of
from labutils.ui.tables import table


def register(shell: InteractiveShell, lab: Lab) -> None:
    shell.register_magics(SectionMagics(shell, lab))
    if _keep_question_mark not in shell.input_transformers_cleanup:
        shell.input_transformers_cleanup.append(_keep_question_mark)


def _keep_question_mark(lines: list[str]) -> list[str]:
    """IPython would take `%section What changed?` for a request for help on `changed`."""
    if asked := re.fullmatch(r"%section (.+\?)", "".join(lines).strip()):
        return [f"get_ipython().run_line_magic('section', {asked[1]!r})\n"]
    return lines


@magics_class
class SectionMagics(Magics):
    def __init__(self, shell: InteractiveShell, lab: Lab) -> None:
        super().__init__(shell)
        self._lab = lab

    @no_var_expand
    @line_magic
    def section(self, line: str) -> None:
        """%section NUMBER or TITLE starts the lab again and runs, unseen, the cells before that section."""
        if not line.strip():
            display(table(["No.", "Section"], [(s.number, s.title) for s in sections_of(self._lab)]))
            return
        section = section_named(self._lab, line.strip())
        assert self.shell
        replay_of(self.shell).run_unseen(section.cells_before)
        stop = "" if section.title.endswith("?") else "."
        print(f"Ready for section {section.number}, {section.title}{stop}")
