"""Named tokens, kept as hashes in a text file: one `HASH ROLE NAME` a line."""

import hashlib
import os
import re
import secrets
from pathlib import Path
from typing import NamedTuple

from dqgate.errors import UsageError

ROLES = ("viewer", "reviewer")
_LINE = re.compile(
    rf"sha256:(?P<digest>[0-9a-f]{{64}})\s+(?P<role>{'|'.join(ROLES)})\s+(?P<name>.+)"
)


class Holder(NamedTuple):
    name: str
    may_decide: bool


def new_token() -> str:
    return secrets.token_urlsafe(32)


def digest(token: str) -> str:
    """Returns a token's SHA-256. A token is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def is_name(text: str) -> bool:
    return 0 < len(text) <= 200 and text.isprintable() and text == text.strip()


def read_tokens(path: Path) -> dict[str, Holder]:
    """Returns each holder by the digest of their token."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        why = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UsageError(f"cannot read the tokens in {path}: {why}") from None
    holders: dict[str, Holder] = {}
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or line.startswith("#"):
            continue
        found = _LINE.fullmatch(line)
        if not found or not is_name(found["name"]):
            raise UsageError(
                f"{path}:{number}: expected a hash, viewer or reviewer, and a name. "
                "`dqgate token` writes such lines"
            )
        if found["digest"] in holders:
            raise UsageError(f"{path}:{number}: this token is listed twice; delete one line")
        holders[found["digest"]] = Holder(found["name"], found["role"] == "reviewer")
    return holders


def add_token(path: Path, name: str, role: str) -> str:
    """Adds a new token's hash to the file, and returns the token, which is kept nowhere."""
    if role not in ROLES:
        raise UsageError(f"--role takes {' or '.join(ROLES)}")
    if not is_name(name):
        raise UsageError("a name is 1 to 200 printable characters, with no space at either end")
    if os.path.lexists(path) and name in (holder.name for holder in read_tokens(path).values()):
        raise UsageError(f"{name} has a token already. To replace it, delete its line in {path}")
    token = new_token()
    try:
        with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.seek(0)
            gap = "" if file.read()[-1:] in (b"", b"\n") else "\n"
            file.write(f"{gap}sha256:{digest(token)} {role} {name}\n".encode())
    except OSError as error:
        raise UsageError(f"cannot write to {path}: {error.strerror}") from None
    return token
