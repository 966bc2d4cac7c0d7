"""Telling a file's format and encoding from its content, since names often mislead."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from labutils.errors import LabError
from labutils.loading.formats import signatures
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.signatures import Format
from labutils.loading.formats.text_files import open_bytes
from labutils.storage.lake import LakeFile

ENCODING_HINT = 'if it is text, name its encoding, as in encoding="cp1251" or encoding="shift_jis".'

_BLOCK = 1 << 16
# What Windows and Excel save. Among all the encodings there are, a small file is too often guessed wrongly.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp932", "gb18030", "cp949", "big5"),
)
# chardet takes every language to be as likely as the next, and so reads a few lines of French as Czech.
_WEIGHTS = {"cp1250": 0.5}
_CLEAR_LEAD = 1.3
_JSON_NAME = re.compile(r"\.(jsonl?|ndjson)(\.gz)?$", re.IGNORECASE)
_JSON_START = re.compile(r'[\s\[]*\{\s*"')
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
        if encoding:
            text = Sniffed(Format.DELIMITED, encoding=_codec(encoding))
        else:
            text = _guess(head if 0 in head else _beyond_ascii(stream, most_bytes))
    if text.encoding:
        text = replace(text, format=_text_format(file, head.decode(text.encoding, "replace")))
    return replace(text, gzip=gzip)


def encoding_title(encoding: str) -> str:
    """What people call it."""
    return re.sub(r"^CP(?=125)", "Windows-", re.sub(r"-(SIG|LE|BE)$", "", encoding.upper()))


def _text_format(file: LakeFile, start: str) -> Format:
    start = start.removeprefix("\ufeff")
    if _MARKUP_START.match(start):
        return Format.MARKUP
    return Format.JSON if _JSON_NAME.search(str(file)) or _JSON_START.match(start) else Format.DELIMITED


def _guess(sample: bytes) -> Sniffed:
    if not sample:
        return Sniffed(Format.DELIMITED, encoding="utf-8")
    import chardet

    found = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    scores = {_codec(each["encoding"]): each["confidence"] for each in found if each["encoding"]}
    scores = {name: score * _WEIGHTS.get(name, 1) for name, score in scores.items()}
    if not scores:
        return Sniffed(Format.BINARY)
    best = max(scores, key=scores.__getitem__)
    texts = {name: sample.decode(name, "replace") for name in scores}
    rivals = (
        n for n, score in scores.items() if score * _CLEAR_LEAD > scores[best] and texts[n] != texts[best]
    )
    # Code pages share many letters. If the sample has only those, the commonest is safest for the rest.
    chosen = "cp1252" if texts.get("cp1252") == texts[best] and best.startswith("cp") else best
    return Sniffed(Format.DELIMITED, encoding=chosen, rival=next(rivals, None), sample=sample)


def _beyond_ascii(stream: io.BufferedIOBase, most_bytes: int | None) -> bytes:
    """The first lines that say anything of the encoding. They may be far down a large file."""
    sample = b""
    for block in _blocks(stream, most_bytes):
        if not block.isascii():
            sample += b"".join(line for line in block.splitlines(keepends=True) if not line.isascii())
        if len(sample) >= _BLOCK:
            break
    return sample


def _blocks(stream: io.BufferedIOBase, most_bytes: int | None) -> Iterator[bytes]:
    while (most_bytes is None or stream.tell() < most_bytes) and (block := stream.read(_BLOCK)):
        yield block + stream.readline(_BLOCK)


def _codec(encoding: str) -> str:
    try:
        b"\xff".decode(encoding, "replace")
    except (LookupError, ValueError):  # Python also has codecs that are not for files, such as idna
        raise LabError(f"there is no text encoding called {encoding}.", hint=ENCODING_HINT) from None
    return codecs.lookup(encoding).name
