"""Reading a TOML file that a person wrote, and saying where in it a fault is."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from labutils.errors import LabError, did_you_mean
from labutils.loading import script_files
from labutils.storage import disk

M = TypeVar("M", bound=BaseModel)
Keys = Sequence[str | int]

_A_LIST, _A_TABLE = 'must be a list, as in ["one", "two"]', "must be a table, under a [heading]"
_SAID = {
    "missing": "is missing",
    "extra_forbidden": "is not a key that it can have",
    "string_type": "must be text, in quotes",
    "int_parsing": "must be a whole number",
    "tuple_type": _A_LIST,
    "list_type": _A_LIST,
    "dict_type": _A_TABLE,
    "model_type": _A_TABLE,
}
_SYNTAX_ERROR = re.compile(r"(?P<cause>.*?)( \(at (line (?P<line>\d+), .*|end of document)\))?", re.DOTALL)


@dataclass(frozen=True)
class TomlFile:
    path: Path
    text: str
    content: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        text = re.sub(r"\r\n?", "\n", script_files.read(path))
        try:
            return cls(path, text, tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise _not_toml(path, text, str(error)) from None

    def validated(self, model: type[M], *keys: str, **added: object) -> M:
        """The table at `keys`, with the fields that the file does not hold."""
        table = _at(self.content, keys)
        try:
            return model.model_validate({**table, **added} if isinstance(table, dict) else table)
        except ValidationError as error:
            # A misspelled key is also a missing one, and is the better thing to point at.
            first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
            place = (*keys, *first["loc"])
            name = ".".join(key for key in place if isinstance(key, str)) or "the file"
            wrong = _SAID.get(first["type"], f"is wrong: {first['msg'].removeprefix('Value error, ')}")
            wrong = wrong.replace("Input should be", "it must be")
            hint = None
            if first["type"] == "extra_forbidden":
                hint = _hint_for_key(str(place[-1]), model, is_nested=len(first["loc"]) > 1)
            elif first["type"] in ("tuple_type", "list_type") and isinstance(first["input"], dict):
                wrong = f"needs two pairs of brackets: [[{name}]]"
            raise self.fault(place, f"{name} {wrong}.", hint) from None

    def fault(self, keys: Keys, message: str, hint: str | None = None) -> LabError:
        return located(LabError(message, hint=hint), self.path, self.line_of(keys))

    def fault_in_code(self, keys: Keys, error: LabError) -> LabError:
        """The error's own line counts from the start of the script that is the value at `keys`."""
        line, script = self.line_of(keys), _at(self.content, keys)
        if error.line and isinstance(script, str):
            opens_alone = self.text.split("\n")[line - 1].rstrip().endswith(('= """', "= '''"))
            line += opens_alone + script[: len(script) - len(script.lstrip())].count("\n") + error.line - 1
        return located(error, self.path, line)

    def line_of(self, keys: Keys) -> int:
        """Where the value starts or, if it is missing, the table that lacks it.

        tomllib keeps no positions, so this parses ever more lines until the value appears.
        """
        while _at(self.content, keys) is None:
            keys = keys[:-1]
        lines, start = self.text.split("\n"), 1
        for count in range(1, len(lines) + 1):
            try:
                so_far = tomllib.loads("\n".join(lines[:count]))
            except tomllib.TOMLDecodeError:
                continue  # it ends inside a value of several lines
            if _at(so_far, keys) is not None:
                break
            start = count + 1
        return start


def located(error: LabError, file: object, line: int | None = None) -> LabError:
    """The error of a course's file, with its place in front."""
    place = f"{file}, line {line}" if line else file
    number = f"Msg {error.number}: " if error.number else ""
    return LabError(f"{place}: {number}{error.message}", hint=error.hint, kind=error.kind)


def described(error: BaseException) -> LabError:
    """Any error of a course's own Python, with no traceback."""
    if isinstance(error, LabError):
        return error
    text = error.msg if isinstance(error, SyntaxError) else error
    return (isinstance(error, OSError) and disk.full(error)) or LabError(f"{type(error).__name__}: {text}")


def _not_toml(path: Path, text: str, said: str) -> LabError:
    found = _SYNTAX_ERROR.fullmatch(said)
    assert found
    line = int(found["line"]) if found["line"] else None
    written = text.split("\n")[line - 1] if line else ""
    hint = None
    if re.search("[\u2018\u2019\u201c\u201d]", written):
        hint = 'put text in straight quotes ("), and not in curly ones.'
    elif "\N{NO-BREAK SPACE}" in written:
        hint = "the line has a non-breaking space, as text from a web page can. Type its spaces again."
    elif "\\" in written:
        hint = "text with a backslash goes in single quotes: '...', or '''...''' for several lines."
    elif found["cause"] == "Invalid value":
        hint = "put text in quotes."
    return located(LabError(f"it is not valid TOML: {found['cause']}.", hint=hint), path, line)


def _hint_for_key(key: str, model: type[BaseModel], is_nested: bool) -> str | None:
    known = [field.alias or name for name, field in model.model_fields.items()]
    if not is_nested:
        return did_you_mean(key, known)
    return "move it above the first [heading], or it belongs to that table." if key in known else None


def _at(value: Any, keys: Keys) -> Any:
    try:
        for key in keys:
            value = value[key]
    except (LookupError, TypeError):
        return None
    return value
