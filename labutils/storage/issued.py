"""Finding the keys and signatures that a workspace has issued, in any text, and standing in for them.

The account keeps a fingerprint of each. A secret is recognised by that and not by what is round it, so it is
found in a variable, a comment or a URL alike, and text that merely looks like one is left as it is.
"""

import hashlib
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from labutils.storage.entries import StorageAccount

FINGERPRINT_LENGTH = 32

_SIGNATURE_LENGTH, _KEY_LENGTH = 43, 86  # in Base64, before the padding
_STAND_IN = re.compile(rf"sealed_([0-9a-f]{{{FINGERPRINT_LENGTH}}})")
# T-SQL can write one string as 'two ' + 'pieces', or carry it over a line with a backslash.
_JOINT = r"'++\s*+\+\s*+[Nn]?'++|\\\r?\n"
_JOINTS = rf"(?:{_JOINT})*+"
# One character of Base64: plain, or escaped for JSON or for a URL, perhaps more than once.
_CHARACTER = rf"[A-Za-z0-9+/]|\\/|%(?:25)*+{_JOINTS}2{_JOINTS}[BbFf]"
_PADDING = rf"=|%(?:25)*+{_JOINTS}3{_JOINTS}[Dd]"
_RUN = re.compile(
    rf"(?P<body>(?:{_JOINT}|{_CHARACTER}){{{_SIGNATURE_LENGTH},}}+)(?:{_JOINTS}(?:{_PADDING})){{0,2}}"
)
_PIECE = re.compile(rf"{_JOINT}|(?P<character>{_CHARACTER})")


class Found(NamedTuple):
    start: int
    end: int
    secret: str
    """As it was issued, with no escapes."""


def fingerprint(secret: str) -> str:
    """Enough to recognise a key or the sig of a signature, and too little to rebuild it."""
    if stand_in := _STAND_IN.fullmatch(secret.strip()):
        return stand_in[1]
    return hashlib.sha256(secret.strip().encode()).hexdigest()[:FINGERPRINT_LENGTH]


def find(text: str, account: StorageAccount | None) -> Iterator[Found]:
    if account:
        yield from filter(None, (_at_end_of(run, account) for run in _RUN.finditer(text)))


def sealed(text: str, account: StorageAccount | None) -> str:
    """`text` with a stand-in for each secret, which opens what the secret does.

    It is the shorter of the two, so it fits the same variable, and the text keeps its quotes and its lines.
    """
    pieces, at = [], 0
    for start, end, secret in find(text, account):
        pieces += [text[at:start], f"sealed_{fingerprint(secret)}", *re.findall(_JOINT, text[start:end])]
        at = end
    return "".join([*pieces, text[at:]])


def _at_end_of(run: re.Match[str], account: StorageAccount) -> Found | None:
    text = run.string
    # No secret, however it is written, is longer than this.
    pieces = _PIECE.finditer(text, max(run.start(), run.end("body") - 4000), run.end("body"))
    characters = [piece for piece in pieces if piece["character"]]
    for length, padding in ((_KEY_LENGTH, "=="), (_SIGNATURE_LENGTH, "=")):
        if len(last := characters[-length:]) == length:
            secret = "".join(_plain(piece[0]) for piece in last) + padding
            # Signatures that labutils 0.1 issued have no fingerprint, and are known by their name.
            is_named = len(characters) == _SIGNATURE_LENGTH and text.endswith("sig=", 0, run.start())
            if is_named or _is_issued(secret, account):
                return Found(last[0].start(), run.end(), secret)
    return None


def _is_issued(secret: str, account: StorageAccount) -> bool:
    return fingerprint(secret) in (*account.issued, (account.key_digest or "")[:FINGERPRINT_LENGTH])


def _plain(character: str) -> str:
    return unquote(f"%2{character[-1]}") if character.startswith("%") else character[-1]
