"""Reading a batch's tokens one at a time: the small steps that every statement's parser shares."""

from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeVar

from labutils.errors import LabError, Unsupported, listed, quoted
from labutils.storage import access, collation, types
from labutils.storage.databases import LONGEST_NAME
from labutils.storage.platforms import Feature
from labutils.storage.types import SqlType
from labutils.tsql.syntax import redaction
from labutils.tsql.syntax.declared_types import CursorType, NamedType, TableOf
from labutils.tsql.syntax.keywords import RESERVED, STATEMENT_WORDS, THE_TSQL_WAY
from labutils.tsql.syntax.lexer import STRINGS, Kind, Token

T = TypeVar("T")
ROW_VERSION_NAMES = ("ROWVERSION", "TIMESTAMP")


class ObjectName(NamedTuple):
    name: str
    schema: str | None = None
    database: str | None = None

    @property
    def is_temporary(self) -> bool:
        return self.name.startswith("#") or self.is_variable

    @property
    def is_variable(self) -> bool:
        return self.name.startswith("@") and self.schema is None

    def __str__(self) -> str:
        return ".".join(part or "" for part in (self.database, self.schema, self.name)).lstrip(".")


class Use(NamedTuple):
    """A place where a script uses something that a platform may lack."""

    feature: Feature
    line: int


class Respelling(NamedTuple):
    """A place where a script names a variable in another letter case than its declaration's."""

    written: str
    declared: str
    line: int


class Cursor:
    def __init__(self, script: str, tokens: list[Token]) -> None:
        self.script = script
        self._tokens = tokens
        self._keys = [token.key for token in tokens]
        last_line, last_end = (tokens[-1].line, tokens[-1].end) if tokens else (1, 0)
        self._end = Token(Kind.END, "", "", last_line, last_end, last_end)
        self.position = 0
        self.variables: dict[str, SqlType] = {}
        """Those declared so far, by lower-case name."""
        self.spellings: dict[str, str] = {}
        """Of those that this text declares."""
        self.respelled: list[Respelling] = []
        """By the current statement."""
        self.notes: list[str] = []
        """What to tell the user about the parts of the current statement that have no effect here."""
        self.used: list[Use] = []
        """By the current statement."""
        self.label: str | None = None
        """Of the current statement."""
        self._hidden: dict[Token, str] = {}
        """The strings that a stored definition must not hold, each with what stands in for it."""

    def uses(self, feature: Feature | None) -> None:
        """Note that what has just been read is this feature."""
        if feature:
            self.used.append(Use(feature, self.peek(-1 if self.position else 0).line))

    def peek(self, ahead: int = 0) -> Token:
        at = self.position + ahead
        return self._tokens[at] if 0 <= at < len(self._tokens) else self._end

    def next(self) -> Token:
        if self.at_end:
            raise self.error()
        self.position += 1
        return self._tokens[self.position - 1]

    @property
    def at_end(self) -> bool:
        return self.position >= len(self._tokens)

    def at(self, phrase: str) -> bool:
        return self.coming(phrase) is not None

    def coming(self, *phrases: str) -> str | None:
        """The first of these phrases that comes next."""
        keys, at = self._keys, self.position
        for phrase, words in _by_first_word(phrases).get(keys[at] if at < len(keys) else "", ()):
            if keys[at : at + len(words)] == words:
                return phrase
        return None

    def holds(self, phrase: str) -> bool:
        """Whether the phrase comes anywhere in the rest of the batch."""
        return f" {phrase} " in f" {' '.join(self._keys[self.position :])} "

    def take(self, *phrases: str) -> str | None:
        """Step over the first of these phrases that comes next, and return it."""
        if phrase := self.coming(*phrases):
            self.position += len(phrase.split())
        return phrase

    def expect(self, *phrases: str) -> str:
        if taken := self.take(*phrases):
            return taken
        raise self.error(listed(phrases, "or"))

    @property
    def at_name(self) -> bool:
        token = self.peek()
        return token.kind is Kind.NAME or (token.kind is Kind.WORD and token.key not in RESERVED)

    def name(self) -> str:
        if not self.at_name:
            token = self.peek()
            if token.key in RESERVED - STATEMENT_WORDS:
                raise self.error(f"a name; a reserved word needs brackets, as in [{token.text}]")
            raise self.error("a name")
        return checked_name(self.next())

    def object_name(self) -> ObjectName:
        *owners, name = self.dotted_name()
        if len(owners) > 2:
            raise self.unsupported("four-part names", "name it as database.schema.object.")
        if name.startswith("##"):
            self.uses(Feature.GLOBAL_TEMP_TABLES)
        return ObjectName(name, *(owner or None for owner in reversed(owners)))

    def table_name(self, is_changed: bool = False) -> ObjectName:
        """Where a table variable can stand too."""
        token = self.peek()
        if token.kind is not Kind.VARIABLE:
            return self.object_name()
        type_ = self.variables.get(name := token.text.lower())
        if not isinstance(type_, NamedType | TableOf):
            hint = (
                f"write DECLARE {token.text} TABLE (...) first. A table's name cannot be a variable's text."
            )
            raise LabError(f"there is no table variable called {token.text}.", 1087, hint, token.line)
        if is_changed and isinstance(type_, NamedType) and type_.is_read_only:
            raise LabError(f"{token.text} is READONLY, so it cannot be changed.", 10700, line=token.line)
        self.next()
        return ObjectName(name)

    def dotted_name(self) -> list[str]:
        """A part that is left out, as in master..t, is empty."""
        parts = [self.name()]
        while self.take("."):
            parts.append("" if self.at(".") else self.name())
        return parts

    def variable(self) -> str:
        """The name of a variable that has been declared."""
        token = self.peek()
        if token.kind is not Kind.VARIABLE:
            raise self.error("a variable")
        if token.text.lower() not in self.variables:
            hint = "DECLARE it first. A variable lasts only to the next GO, or the end of the cell."
            raise LabError(f"the variable {token.text} is not declared.", 137, hint, token.line)
        if isinstance(self.variables[token.text.lower()], CursorType):
            raise LabError(f"{token.text} is a cursor variable, and not a value.", 16949, line=token.line)
        if (declared := self.spellings.get(token.text.lower(), token.text)) != token.text:
            self.respelled.append(Respelling(token.text, declared, token.line))
        return self.next().text.lower()

    def string(self) -> str:
        if self.peek().kind not in STRINGS:
            # What is there instead may be a secret without its quotes, so it is not shown.
            raise LabError(
                "incorrect syntax: text in single quotes should come here.", 102, line=self.peek().line
            )
        return self.next().text

    def secret(self) -> str:
        token, secret = self.peek(), self.string()
        self._hidden[token] = access.seal(secret)
        return secret

    @property
    def secrets(self) -> tuple[str, ...]:
        """The secrets and passwords that have been read."""
        return tuple(token.text for token in self._hidden)

    def password(self) -> str:
        token, password = self.peek(), self.string()
        self._hidden[token] = redaction.NO_PASSWORD
        return password

    def integer(self) -> int:
        sign = -1 if self.take("-", "+") == "-" else 1
        token = self.peek()
        if token.kind is not Kind.NUMBER or not token.text.isdigit() or len(token.text) > 38:
            raise self.error("a whole number")
        return sign * int(self.next().text)

    def declared_type(self) -> SqlType:
        """As `data_type`, where one from CREATE TYPE can stand too."""
        start = self.position
        if self.at_name and self.peek(1).key == ".":
            written = self.object_name()
            if written.schema and written.schema.lower() == "sys":
                self.position = start + 2
                return self.data_type()
            self.uses(Feature.USER_TYPES)
            return NamedType(written=written)
        try:
            return self.data_type()
        except LabError as error:
            if error.number != types.NO_SUCH_TYPE or self.position != start + 1:
                raise
        return NamedType(written=ObjectName(self.peek(-1).text))

    def data_type(self, default_length: int = 1) -> SqlType:
        line = self.peek().line
        name = self.take("DOUBLE PRECISION", "CHAR VARYING", "CHARACTER VARYING", "DOUBLE") or self.name()
        if self.at("."):
            raise LabError("only a built-in type can be used here.", 243, line=line)
        if name.upper() == "XML" and self.at("(") and self.peek(1).kind in (Kind.WORD, Kind.NAME):
            raise self.unsupported("XML with a schema", "write plain XML.")
        sizes = self.bracketed(self._size) if self.at("(") else []
        if name.upper() in ROW_VERSION_NAMES and not sizes:
            self.uses(Feature.SERVER_TYPES)
            return types.ROW_VERSION
        try:
            return types.declare(name, sizes, default_length)
        except LabError as error:
            error.line = line
            raise

    def _size(self) -> int:
        if self.coming("-", "+"):
            raise self.error("a size with no sign")
        return types.MAX if self.take("MAX") else self.integer()

    def collated(self, type_: SqlType) -> SqlType:
        """`type_` with the COLLATE clause that comes next, if one does."""
        if not self.take("COLLATE"):
            return type_
        if not type_.takes_collation:
            raise LabError(f"{type_} takes no collation.", 447, line=self.peek().line)
        return type_ if self.take("DATABASE_DEFAULT") else type_.collated(collation.named(self.name()))

    def separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self.take(","):
            items.append(item())
        return items

    def bracketed(self, item: Callable[[], T]) -> list[T]:
        self.expect("(")
        items = self.separated(item)
        self.close("a comma or ")
        return items

    def close(self, other_choice: str = "") -> None:
        if not self.take(")"):
            raise self.error(f"{other_choice}a closing parenthesis")

    def skip_brackets(self) -> None:
        self.expect("(")
        depth = 1
        while depth:
            depth += {"(": 1, ")": -1}.get(self.next().key, 0)

    def skip(self) -> None:
        """Step over one token, or a whole pair of brackets."""
        if self.at("("):
            self.skip_brackets()
        else:
            self.next()

    def text_since(self, first: Token) -> str:
        return self.script[first.start : self.peek(-1).end]

    def sealed_text_since(self, first: Token) -> str:
        """A procedure, fit to be stored: its secrets are sealed and its passwords gone."""
        pieces, at = [], first.start
        since = bisect_left(self._tokens, first.start, key=lambda token: token.start)
        tokens = self._tokens[since : self.position]
        hidden = redaction.stand_ins(tokens) | self._hidden
        for token in filter(hidden.__contains__, tokens):
            opening = self.script.index("'", token.start)
            pieces += [self.script[at:opening], "'" + hidden[token].replace("'", "''") + "'"]
            at = token.end
        return "".join([*pieces, self.script[at : self.peek(-1).end]])

    def error(self, expected: str | None = None, ahead: int = 0) -> LabError:
        """A syntax error at the next token."""
        token = self.peek(ahead)
        nearby = (self.peek(ahead - back).key for back in range(3))
        hint = next(
            (THE_TSQL_WAY[key] for key in nearby if key in THE_TSQL_WAY), expected and f"expected {expected}."
        )
        if token.kind is Kind.END:
            return LabError("the statement ends before it is complete.", 102, hint, token.line)
        # A string is never shown, since it may be a password or a signature.
        near = "a quoted value" if token.kind in (*STRINGS, Kind.NAME) else quoted(token.text, 30)
        return LabError(
            f"incorrect syntax near {near}.", 156 if token.key in RESERVED else 102, hint, token.line
        )

    def unsupported(self, feature: str, hint: str | None = None) -> Unsupported:
        return Unsupported(feature, hint, self.peek().line)

    def not_built(self, feature: Feature) -> Unsupported:
        """For a form that comes next, which is not built here and which some platforms lack too."""
        self.used.append(Use(feature, self.peek().line))
        return self.unsupported(feature.label, f"{feature.instead}.")


@lru_cache(maxsize=4096)
def _by_first_word(phrases: tuple[str, ...]) -> dict[str, list[tuple[str, list[str]]]]:
    found: dict[str, list[tuple[str, list[str]]]] = {}
    for phrase in phrases:
        words = phrase.split()
        found.setdefault(words[0], []).append((phrase, words))
    return found


def checked_name(token: Token) -> str:
    name = token.text.rstrip(" ")
    if not 0 < len(name) <= LONGEST_NAME:
        raise LabError(f"a name must have from 1 to {LONGEST_NAME} characters.", 103, line=token.line)
    return name
