"""The sessions of signed-in browsers, and the key that signs their forms."""

import hmac
import logging
import os
import re
import secrets
import tempfile
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from dqgate.storage.disk import flush
from dqgate.web.tokens import digest

SESSION_SECONDS = 12 * 3600
_MOST_SESSIONS_OF_A_TOKEN = 100
_KEY_BYTES = 32
# A cookie ends in a random secret. The name of its record ends in the cookie's hash instead.
_SESSION = re.compile(r"(?P<ends>[0-9]{10})\.(?P<owner>[0-9a-f]{64})\.[0-9a-f]{64}")

log = logging.getLogger("dqgate")


def state_folder(store_uri: str) -> Path:
    """Returns the folder in which this user's servers keep the sessions for a store."""
    base = Path(os.environ.get("XDG_STATE_HOME", ""))
    if not base.is_absolute():
        base = Path("~/.local/state")
    return base / "dqgate" / "sessions" / digest(store_uri)[:16]


class Sessions:
    """The open sessions. Each is an empty file in `folder`, or is in memory if there is none.

    With one file for each, two servers can share the folder without a lock. It is made on first
    use. A session's `owner` is 64 hexadecimal digits that stand for the token that started it.
    """

    def __init__(self, folder: Path | None) -> None:
        self._wanted_folder = folder
        self._in_memory: set[str] = set()
        self._ended_but_on_disk: set[str] = set()

    def signed(self, *parts: str) -> str:
        """Returns a signature that only this server can make, and that outlasts a restart."""
        _, key = self._state
        return hmac.new(key, repr(parts).encode(), "sha256").hexdigest()

    def start(self, owner: str) -> str:
        """Opens a session, and returns the value of its cookie."""
        self._remove_old(owner)
        cookie = f"{int(time.time()) + SESSION_SECONDS}.{owner}.{secrets.token_hex(32)}"
        name = _record_name(cookie)
        folder, _ = self._state
        if folder:
            try:
                (folder / name).touch(0o600)
                return cookie
            except OSError as error:
                _warn_unsaved(folder, error)
        self._in_memory.add(name)
        return cookie

    def owner_of(self, cookie: str) -> str | None:
        """Returns the owner of a session that is still open."""
        found = _SESSION.fullmatch(cookie)
        if not found or int(found["ends"]) <= time.time():
            return None
        name = _record_name(cookie)
        if name in self._ended_but_on_disk:
            return None
        folder, _ = self._state
        is_open = name in self._in_memory or (folder and os.path.lexists(folder / name))
        return found["owner"] if is_open else None

    def end(self, cookie: str) -> bool:
        """Ends a session. Returns False if its file is left, which a restart would read."""
        return self._remove(_record_name(cookie)) if self.owner_of(cookie) else True

    def _remove(self, name: str) -> bool:
        folder, _ = self._state
        if name in self._in_memory or not folder:
            self._in_memory.discard(name)
            return True
        try:
            (folder / name).unlink(missing_ok=True)
            flush(folder)
        except OSError as error:
            log.error(
                "cannot end a session for good: delete %s (%s)", folder / name, error.strerror
            )
            self._ended_but_on_disk.add(name)
            return False
        return True

    def _remove_old(self, owner: str) -> None:
        """Removes the expired sessions, and leaves room for one more of this owner."""
        names = set(self._in_memory)
        folder, _ = self._state
        if folder:
            with suppress(OSError):  # Saving the new session then fails too, and warns.
                names.update(file.name for file in folder.iterdir())
        newer_of_owner = 0
        for found in filter(None, map(_SESSION.fullmatch, sorted(names, reverse=True))):
            is_surplus = False
            if found["owner"] == owner:
                newer_of_owner += 1
                is_surplus = newer_of_owner >= _MOST_SESSIONS_OF_A_TOKEN
            if is_surplus or int(found["ends"]) <= time.time():
                self._remove(found[0])

    @cached_property
    def _state(self) -> tuple[Path | None, bytes]:
        """The folder, if it can be used, and the key."""
        if self._wanted_folder:
            try:
                folder = self._wanted_folder.expanduser()
                _make_private_folder(folder)
                return folder, _key_in(folder)
            except (OSError, RuntimeError) as error:  # The second means that there is no home.
                _warn_unsaved(self._wanted_folder, error)
        return None, secrets.token_bytes(_KEY_BYTES)


def _record_name(cookie: str) -> str:
    """Returns the name under which a session is kept. The cookie cannot be worked out from it."""
    ends_and_owner, _, _ = cookie.rpartition(".")
    return f"{ends_and_owner}.{digest(cookie)}"


def _make_private_folder(folder: Path) -> None:
    """Makes the folder if need be. Raises `OSError` unless only this user can write to it."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & 0o077):
        raise PermissionError("other users have access to it")
    # Sessions from a folder that can only be read could never be ended.
    tempfile.TemporaryFile(dir=folder).close()


def _key_in(folder: Path) -> bytes:
    """Returns the folder's key. A missing or damaged one is replaced, which ends all sessions."""
    file = folder / "key"
    file.touch(0o600)
    if len(file.read_bytes()) != _KEY_BYTES:
        file.write_bytes(secrets.token_bytes(_KEY_BYTES))
    key = file.read_bytes()
    if len(key) != _KEY_BYTES:
        raise OSError("another process is writing its key")
    return key


def _warn_unsaved(folder: Path, error: Exception) -> None:
    log.warning(
        "cannot keep sessions in %s (%s), so a restart will sign people out. "
        "Set XDG_STATE_HOME to a folder of this user's own",
        folder,
        getattr(error, "strerror", None) or error,
    )
