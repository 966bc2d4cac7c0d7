"""Finding the keys and signatures that a workspace has issued, in any text, and standing in for them.

The account keeps a fingerprint of each. A secret is recognised by that and not by what is round it, so it is
found in a variable, a comment or a URL alike, and text that merely looks like one is left as it is.
"""

import hashlib
import hmac
import re
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from urllib.parse import unquote, urlencode

from labutils.errors import LabError
from labutils.storage.entries import StorageAccount
from labutils.storage.store import Store

FINGERPRINT_LENGTH = 32
STAND_IN = re.compile(rf"sealed_([0-9a-f]{{{FINGERPRINT_LENGTH}}})")

_SIGNATURE_LENGTH, _KEY_LENGTH = 43, 86  # in Base64, before the padding
_TERM = re.compile(r"(sv|sr|sp|se)=([\w:-]+)")
_REACH_OF_TERMS = 300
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
    if stand_in := STAND_IN.fullmatch(secret.strip()):
        return stand_in[1]
    return hashlib.sha256(secret.strip().encode()).hexdigest()[:FINGERPRINT_LENGTH]


def fingerprints(account: StorageAccount) -> tuple[str, ...]:
    """Of all that the account has issued. labutils 0.1 kept only a longer digest of the newest key."""
    newest = [account.key_digest[:FINGERPRINT_LENGTH]] if account.key_digest else []
    return tuple(dict.fromkeys((*account.issued, *newest)))


def sign(account: StorageAccount, container: str, terms: Mapping[str, str]) -> str:
    signed = urlencode([("container", container), *sorted(terms.items())])
    return b64encode(hmac.digest(account.signer.encode(), signed.encode(), "sha256")).decode()


def find(text: str, account: StorageAccount | None, containers: Sequence[str] = ()) -> Iterator[Found]:
    """A signature from labutils 0.1 has no fingerprint, so it is signed again for each of `containers`."""
    if account:
        yield from filter(None, (_at_end_of(run, account, containers) for run in _RUN.finditer(text)))


def require_none(store: Store, text: str, holder: str) -> None:
    """Refuse a definition that holds a secret, and in which a stand-in would be a wrong value."""
    if found := next(_find_in(store, text), None):
        what = "an account key" if len(found.secret) > _KEY_LENGTH else "a shared access signature"
        message = f"{holder} holds {what} of this workspace, and no definition may store one."
        raise LabError(message, hint="take it out. If it is needed as data, INSERT it into a table.")


def sealed(store: Store, text: str) -> str:
    """`text` with a stand-in for each secret, which opens what the secret does.

    It is the shorter of the two, so it fits the same variable, and the text keeps its quotes and its lines.
    """
    pieces, at = [], 0
    for start, end, secret in _find_in(store, text):
        pieces += [text[at:start], f"sealed_{fingerprint(secret)}", *re.findall(_JOINT, text[start:end])]
        at = end
    return "".join([*pieces, text[at:]])


def _find_in(store: Store, text: str) -> Iterator[Found]:
    if account := store.catalog.account:
        yield from find(text, account, [*store.lake.containers(), *account.private_containers])


def _at_end_of(run: re.Match[str], account: StorageAccount, containers: Sequence[str]) -> Found | None:
    text = run.string
    # No secret, however it is written, is longer than this.
    pieces = _PIECE.finditer(text, max(run.start(), run.end("body") - 4000), run.end("body"))
    characters = [piece for piece in pieces if piece["character"]]
    terms = _terms_before(run)
    known = {*fingerprints(account), *(fingerprint(sign(account, each, terms)) for each in containers)}
    for length, padding in ((_KEY_LENGTH, "=="), (_SIGNATURE_LENGTH, "=")):
        if len(last := characters[-length:]) == length:
            secret = "".join(_plain(piece[0]) for piece in last) + padding
            if fingerprint(secret) in known:
                return Found(last[0].start(), run.end(), secret)
    return None


def _terms_before(run: re.Match[str]) -> dict[str, str]:
    """The nearest of each term that a signature signs."""
    before = run.string[max(0, run.start() - _REACH_OF_TERMS) : run.start()]
    return dict(_TERM.findall(unquote(unquote(re.sub(_JOINT, "", before)))))


def _plain(character: str) -> str:
    return unquote(f"%2{character[-1]}") if character.startswith("%") else character[-1]
