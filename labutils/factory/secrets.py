"""Keeping secrets out of what a run records."""

import re
from collections.abc import Iterator
from typing import Any

from labutils.factory.expressions.values import as_text, texts_in
from labutils.storage import issued
from labutils.storage.entries import StorageAccount

MASK = "**********"

# A shorter secret is masked only where it stands as a word, or it would blot out parts of every word.
_SHORTEST_INSIDE_WORDS = 6
_WRITTEN_OUT = re.compile(
    r"\b(?:SECRET|PASSWORD)\s*=\s*N?'((?:[^']|'')+)"
    r"|;\s*(?:Password|Pwd)\s*=\s*(?:\"([^\"]+)|\{([^}]+)|([^;'\"\r\n]+))"
    r"|\b(?:sig|AccountKey|SharedAccess(?:Key|Signature)|Password|Pwd|client_?secret)=\"?([^;&\s'\"]+)"
    r"|[?&](?:code|(?:api[-_]?)?key|(?:access_)?token)=([^;&\s'\"]{8,})"
    r"|://[^/:@\s]+:([^/@\s]+)@"
    r"|(?<![\w+/])([A-Za-z0-9+/]{86}==)",
    re.IGNORECASE,
)
_ASSIGNED = re.compile(
    r"(?<![\w@])(@\w+)(?:\s+(?:AS\s+)?\[?\w+\]?(?:\s*\(\s*\w+\s*\))?)?\s*=\s*N?'((?:[^']|'')+)", re.IGNORECASE
)
_SECRET_NAME = re.compile(r"pass(word|wd|phrase)|pwd|secret|^@pw$", re.IGNORECASE)
# Dynamic SQL that is being put together: PASSWORD = ''' + @variable, or the same with CONCAT or QUOTENAME.
_PASTED_IN = re.compile(r"\b(?:SECRET|PASSWORD)\s*=\s*N?'+\s*[+,]\s*(?:\w+\(\s*)?(@\w+)", re.IGNORECASE)
_CODE_AFTER_QUOTE = re.compile(r"'*\s*[+,]\s*(?:\w+\(\s*)?@")
_DEEPEST_QUOTING = 4
# A value as an error shows it, which is followed by three dots if it was cut short.
_QUOTED = re.compile(r'"([^"\n]+?)(\.\.\.)?"')


class Secrets:
    def __init__(self) -> None:
        self._known: set[str] = set()
        self._pattern: re.Pattern[str] | None = None
        self.account: StorageAccount | None = None
        """The one whose keys and signatures are known wherever they stand."""

    def keep(self, value: Any) -> Any:
        """Note that the text in `value` is secret, and give it back."""
        for text in filter(str.strip, texts_in(value)):
            # It may be shown inside a T-SQL literal or JSON, or cut short in an error.
            in_sql = (text.replace("'", "'" * 2**depth) for depth in range(_DEEPEST_QUOTING))
            forms = {*in_sql, as_text([text])[2:-2], text[:100]}
            if not forms <= self._known:
                self._known |= forms
                self._pattern = None
        return value

    def notice(self, value: Any) -> None:
        """Keep the passwords, keys and signatures that are written out in `value`."""
        for text in texts_in(value):
            for found in issued.find(text, self.account):
                self.keep([text[found.start : found.end], found.secret])
            for level in _levels(text):
                self.keep([secret.replace("''", "'") for secret in _written_out(level)])

    def keep_quoted(self, message: str, secure_input: Any) -> None:
        """Keep the parts of a secure input that an error quotes."""
        texts = [text.replace("''", "'") for text in texts_in(secure_input)]
        self.keep([shown for shown, _ in _QUOTED.findall(message) if any(shown in text for text in texts)])

    def keep_cut(self, message: str) -> None:
        """Keep what is left of each secret that an error has cut short."""
        for shown in (shown for shown, dots in _QUOTED.findall(message) if dots):
            ends = (shown[at:] for at in range(len(shown) - _SHORTEST_INSIDE_WORDS + 1))
            self.keep(next((end for end in ends if any(s.startswith(end) for s in self._known)), ""))

    def follow(self, arguments: list[Any], result: Any) -> None:
        """What a function makes of a secret, such as its upper case, is secret too."""
        if self._known and any(map(self._shows, texts_in(arguments))):
            given = set(texts_in(arguments))
            self.keep([text for text in texts_in(result) if text not in given and not self._shows(text)])

    def masked(self, value: Any) -> Any:
        self.notice(value)
        return self._masked(value) if self._known else value

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._masked(key): self._masked(member) for key, member in value.items()}
        if isinstance(value, list):
            return list(map(self._masked, value))
        return self._finder().sub(MASK, value) if isinstance(value, str) else value

    def _shows(self, text: str) -> bool:
        return bool(self._finder().search(text))

    def _finder(self) -> re.Pattern[str]:
        if self._pattern is None:
            self._pattern = re.compile(
                "|".join(
                    re.escape(text)
                    if len(text) >= _SHORTEST_INSIDE_WORDS
                    else rf"(?<!\w){re.escape(text)}(?!\w)"
                    for text in sorted(self._known, key=len, reverse=True)
                )
            )
        return self._pattern


def _levels(text: str) -> Iterator[str]:
    """The text, and then as each level of dynamic SQL inside it would read it."""
    for _ in range(_DEEPEST_QUOTING):
        yield text
        if "''" not in text:
            return
        text = text.replace("''", "'")


def _written_out(text: str) -> Iterator[str]:
    values = (match[match.lastindex or 0] for match in _WRITTEN_OUT.finditer(text))
    yield from (value for value in values if not _CODE_AFTER_QUOTE.match(value))
    if "@" in text:
        pasted = {name.lower() for name in _PASTED_IN.findall(text)}
        for name, value in _ASSIGNED.findall(text):
            if _SECRET_NAME.search(name) or name.lower() in pasted:
                yield value
