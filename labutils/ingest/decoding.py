"""Working copies of a file: no longer compressed, or in UTF-8, which is what the readers take."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from labutils.errors import LabError, quoted
from labutils.ingest.grid import OwnFile
from labutils.loading.formats.dialect import Dialect
from labutils.loading.formats.encodings import ENCODING_HINT, encoding_title
from labutils.loading.formats.sniffing import Sniffed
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
# A common character, or two of any. One rare character alone may be a pair of letters in a code page.
_UTF8_TEXT = (
    rb"(?:(?:[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}){2,}|\xf0[\x80-\xbf]{3}"
    rb"|(?:[\xc2-\xc5]|\xe2[\x80-\xbf])[\x80-\xbf])"
)
_UTF8_START = rb"[\xc2-\xf0][\x80-\xbf]"
_UTF8_VALUE = rb"(?<![^\n\t,;|])%(ascii)b(?:%(text)b%(ascii)b)++(?![\x80-\xff])" % {
    b"ascii": rb"[^\n\t,;|\x80-\xff]*+",
    b"text": _UTF8_TEXT,
}


def unpacked(file: LakeFile, sniffed: Sniffed, draft: Path) -> LakeFile:
    return _copy(file, _blocks(file, sniffed), draft)


def in_utf8(file: LakeFile, sniffed: Sniffed, draft: Path) -> LakeFile:
    """The file itself, if it needs no change."""
    if not sniffed.encoding:
        raise LabError(f"{file} is not text, Excel or Parquet.", hint=ENCODING_HINT)
    if _may_be_mixed(sniffed.sample, sniffed.encoding):
        _refuse_utf8_values(file, sniffed)
    if sniffed.rival:
        raise _in_doubt(file, sniffed, sniffed.encoding, sniffed.rival)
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
            yield block + stream.readline(_BLOCK)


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


def _may_be_mixed(sample: bytes, encoding: str) -> bool:
    if not sample or encoding.startswith("utf"):
        return False
    # In a code page of two bytes to a character, the odd word is UTF-8 by chance.
    words = [word for word in sample.split() if not word.isascii()]
    in_utf8 = sum(bool(re.fullmatch(_UTF8_VALUE, word)) for word in words)
    return encoding.startswith("cp125") or in_utf8 * 4 >= len(words)


def _refuse_utf8_values(file: LakeFile, sniffed: Sniffed) -> None:
    """Most bytes are text in any code page, so decoding would not notice a file of two encodings."""
    line = 1
    for block in _blocks(file, sniffed):
        if re.search(_UTF8_START, block) and (found := re.search(_UTF8_VALUE, block)):
            line += block.count(b"\n", 0, found.start())
            text = quoted(found[0].decode(errors="replace").strip(), 60)
            raise LabError(
                f"{file}, line {line}: {text} is UTF-8, but the rest of the file is not.",
                hint="if files were joined, load each by itself. If not, pass encoding=.",
            )
        line += block.count(b"\n")


def _in_doubt(file: LakeFile, sniffed: Sniffed, *encodings: str) -> LabError:
    lines = (line for block in _blocks(file, sniffed) for line in block.splitlines())
    number, one, other = 0, "", ""
    while one == other and (line := next(lines, None)) is not None:
        number += 1
        one, other = (line.decode(encoding, "replace") for encoding in encodings)
    start = max(next((at for at, letter in enumerate(one) if not letter.isascii()), 0) - 25, 0)
    return LabError(
        f"{file}, line {number}: this is {quoted(one[start:])} in one encoding, "
        f"and {quoted(other[start:])} in another.",
        hint=f'pass encoding="{encodings[0]}" for the first, or encoding="{encodings[1]}" for the second.',
    )
