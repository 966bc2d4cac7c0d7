"""Working copies of a file: no longer compressed, or in UTF-8, which is what the readers take."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from labutils.errors import LabError, quoted
from labutils.ingest.grid import OwnFile
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.sniffing import ENCODING_HINT, Sniffed, encoding_title
from labutils.loading.formats.text_files import open_bytes
from labutils.loading.wording import Wording
from labutils.storage.lake import LakeFile

_WORDS = Wording(
    not_gzip="save it again",
    utf16='pass encoding="utf-16"',
    other_encoding="pass encoding= if all of it has that encoding, or else save",
)
UTF8 = Dialect(gzip=False, words=_WORDS)

_BLOCK = 1 << 20
_WORD_BEYOND_ASCII = re.compile(r"\w{0,12}[^\x00-\x7f]\w{0,12}")


def unpacked(file: LakeFile, sniffed: Sniffed, draft: Path) -> LakeFile:
    return _copy(file, _blocks(file, sniffed), draft)


def in_utf8(file: LakeFile, sniffed: Sniffed, draft: Path) -> LakeFile:
    """The file itself, if it needs no change."""
    if not sniffed.encoding:
        raise LabError(f"{file} is not text, Excel or Parquet.", hint=ENCODING_HINT)
    if sniffed.rival:
        raise _in_doubt(file, sniffed.sample, sniffed.encoding, sniffed.rival)
    if sniffed.encoding == "utf-8" and not sniffed.gzip:
        return file
    return _copy(file, _recoded(file, sniffed, sniffed.encoding), draft)


def guess_notes(sniffed: Sniffed) -> list[str]:
    """Only a Unicode encoding proves itself. Any bytes are text in some code page."""
    encoding = sniffed.encoding or "utf"
    word = _WORD_BEYOND_ASCII.search(sniffed.sample.decode(encoding, "replace"))
    if encoding.startswith("utf") or not word:
        return []
    return [f"{encoding_title(encoding)} is a guess. If {quoted(word[0])} looks wrong, pass encoding=."]


def _blocks(file: LakeFile, sniffed: Sniffed) -> Iterator[bytes]:
    with open_bytes(file, replace(UTF8, gzip=sniffed.gzip)) as stream:
        while block := stream.read(_BLOCK):
            yield block


def _copy(file: LakeFile, blocks: Iterable[bytes], draft: Path) -> LakeFile:
    with draft.open("wb") as copy:
        copy.writelines(blocks)
    return OwnFile(file.location, draft, str(file))


def _recoded(file: LakeFile, sniffed: Sniffed, encoding: str) -> Iterator[bytes]:
    line = 1
    try:
        for number, text in enumerate(codecs.iterdecode(_blocks(file, sniffed), encoding)):
            line += text.count("\n")
            yield (text if number else text.removeprefix("\ufeff")).encode()
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].count(b"\n")
        message = f"{file}, line {line}: this is not {encoding_title(encoding)} text."
        raise LabError(message, hint=ENCODING_HINT) from None


def _in_doubt(file: LakeFile, sample: bytes, *encodings: str) -> LabError:
    readings = zip(*(sample.decode(encoding, "replace").splitlines() for encoding in encodings), strict=False)
    one, other = next((pair for pair in readings if pair[0] != pair[1]), ("", ""))
    return LabError(
        f"{file} can be read in more than one encoding: a line is either {quoted(one)} or {quoted(other)}.",
        hint=f'pass encoding="{encodings[0]}" for the first, or encoding="{encodings[1]}" for the second.',
    )
