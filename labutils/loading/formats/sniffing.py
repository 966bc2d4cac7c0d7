"""Telling a file's format and encoding from its content, since names often mislead."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from labutils.loading.formats import encodings, signatures
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.signatures import Format
from labutils.loading.formats.text_files import open_bytes
from labutils.storage.lake import LakeFile

_BLOCK = 1 << 16
_BETWEEN_VALUES = re.compile(rb'[\t\n\r,;"]')
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.gz)?$", re.IGNORECASE)
_JSON_START = re.compile(r'[\s\[]*\{\s*"|\s*\[\s*\[')
_MARKUP_START = re.compile(
    r"\s*(<\?xml|<!--|<(!doctype|html|head|body|meta|style|table|div)[\s>]|MIME-Version:)", re.IGNORECASE
)


@dataclass(frozen=True)
class Sniffed:
    format: Format
    gzip: bool = False
    encoding: str | None = None
    """Python's name for it. None unless the file is text."""
    rival: str | None = None
    """An encoding that is nearly as likely, and reads the file differently."""
    sample: bytes = b""
    """What the encoding was judged by. Empty if it was given, or if the file is all ASCII."""


def sniff(file: LakeFile, encoding: str | None = None, most_bytes: int | None = None) -> Sniffed:
    """`encoding` is the file's, if that is known. If not, up to `most_bytes` are searched for a clue."""
    with open_bytes(file, Dialect(gzip=False)) as stream:
        gzip = signatures.is_gzip(stream.read(_BLOCK))
    with open_bytes(file, Dialect(gzip=gzip)) as stream:
        head = stream.read(_BLOCK)
        if found := signatures.format_of(head):
            return Sniffed(found, gzip)
        stream.seek(0)
        sample = b"" if encoding else head if 0 in head else _beyond_ascii(stream, most_bytes)
    name, rival = encodings.guess(sample) if sample else (encodings.codec(encoding or "utf-8"), None)
    found = _text_format(file, head.decode(name, "replace")) if name else Format.BINARY
    return Sniffed(found, gzip, name, rival, sample)


def _text_format(file: LakeFile, start: str) -> Format:
    start = start.removeprefix("\ufeff")
    if _MARKUP_START.match(start):
        return Format.MARKUP
    return Format.JSON if _JSON_NAME.search(str(file)) or _JSON_START.match(start) else Format.DELIMITED


def _beyond_ascii(stream: io.BufferedIOBase, most_bytes: int | None) -> bytes:
    """The first values that say anything of the encoding. They may be far down a large file."""
    values: list[bytes] = []
    size = 0
    for block in _blocks(stream, most_bytes):
        if not block.isascii():
            found = [value for value in _BETWEEN_VALUES.split(block) if not value.isascii()]
            values += found
            if (size := size + sum(map(len, found))) >= _BLOCK:
                break
    return b" ".join(values)


def _blocks(stream: io.BufferedIOBase, most_bytes: int | None) -> Iterator[bytes]:
    while (most_bytes is None or stream.tell() < most_bytes) and (block := stream.read(_BLOCK)):
        yield block + stream.readline(_BLOCK)
