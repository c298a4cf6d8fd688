"""Who a caller is, and whether they may decide."""

import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import ip_address, ip_network
from pathlib import Path

from dqgate.errors import UsageError
from dqgate.web.sessions import Sessions
from dqgate.web.tokens import Holder, digest, is_name, read_tokens

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d{1,5})?|([0-9a-f:.]+)", re.ASCII)


@dataclass(frozen=True)
class Identity:
    """A caller who has signed in. `csrf` is what their forms must send; a program has none."""

    name: str
    may_decide: bool
    csrf: str = field(repr=False)
    may_sign_out: bool = False


@dataclass(frozen=True, kw_only=True)
class Access:
    """The ways to sign in. `token` is one reviewer's, and `name` goes on their decisions."""

    token: str | None = field(default=None, repr=False)
    token_is_made_at_start: bool = False
    name: str = "reviewer"
    tokens: Path | None = None
    user_header: str | None = None
    proxies: Sequence[str] = ()
    reviewers: Sequence[str] = ()  # among the proxy's users
    hosts: Sequence[str] = ()  # besides loopback and the base URL's
    state_folder: Path | None = None  # Without one, sessions end with the process.

    def __post_init__(self) -> None:
        if bool(self.user_header) != bool(self.proxies):
            raise UsageError("--user-header and --trust-proxy go together")
        if self.reviewers and not self.user_header:
            raise UsageError("--reviewer names a user of the proxy, so it needs --user-header")
        if self.user_header and not re.fullmatch(r"[\w-]+", self.user_header, re.ASCII):
            raise UsageError("--user-header takes a header's name, such as X-Forwarded-User")
        for host in self.hosts:
            if not host_name(host):
                raise UsageError(f"a host is a name such as dq.example.com, not {host!r}")
        for proxy in self.proxies:
            try:
                network = ip_network(proxy)
            except ValueError:
                raise UsageError(
                    f"--trust-proxy takes an address, or a range like 10.0.0.0/24, not {proxy!r}"
                ) from None
            if network.prefixlen == 0:
                raise UsageError(f"--trust-proxy {proxy} would let anyone claim any name")
        if self.token == "":
            raise UsageError("the token cannot be empty")
        self._holders()  # This reads the tokens, so that a fault in their file shows at once.

    @cached_property
    def sessions(self) -> Sessions:
        return Sessions(self.state_folder)

    @property
    def takes_tokens(self) -> bool:
        return bool(self.token or self.tokens)

    def by_token(self, token: str) -> Identity | None:
        holder = self._holders().get(digest(token))
        return Identity(holder.name, holder.may_decide, csrf="") if holder else None

    def session_for(self, token: str) -> str:
        """Starts a session, and returns the value of its cookie.

        It does not hold the token, since a browser sends its cookies to every port of a host.
        """
        return self.sessions.start(self._session_owner(digest(token)))

    def by_session(self, session: str) -> Identity | None:
        owner = self.sessions.owner_of(session)
        if not owner:
            return None
        for hashed, holder in self._holders().items():
            if self._session_owner(hashed) == owner:
                return Identity(*holder, csrf=self.csrf_for(owner), may_sign_out=True)
        return None

    def csrf_for(self, owner: str) -> str:
        """Returns what the forms of a token's sessions must send.

        It is the same for all of them, so that a form stays valid when its user signs in again.
        """
        return self.sessions.signed("csrf", owner)

    def by_proxy(self, peer: str, names: Sequence[str]) -> Identity | None:
        """Returns the user whom a trusted proxy names in its header."""
        # With two names, one may be the caller's own, which the proxy failed to remove.
        if len(names) != 1 or not is_name(names[0]) or not self._trusts(peer):
            return None
        [name] = names
        return Identity(name, name in self.reviewers, csrf=self.sessions.signed("proxy", name))

    def _trusts(self, peer: str) -> bool:
        try:
            address = ip_address(peer)
        except ValueError:
            return False
        address = getattr(address, "ipv4_mapped", None) or address
        return any(address in ip_network(proxy) for proxy in self.proxies)

    def _holders(self) -> dict[str, Holder]:
        """Returns each token's holder. It reads the file anew, so a deleted line counts at once."""
        own = {digest(self.token): Holder(self.name, True)} if self.token else {}
        return own | (read_tokens(self.tokens) if self.tokens else {})

    def _session_owner(self, hashed: str) -> str:
        """Returns what ties a session to its token."""
        if self.token_is_made_at_start and hashed == digest(self.token or ""):
            # Each start makes another token, so its sessions go by its holder's name.
            return self.sessions.signed("made at start", self.name)
        return self.sessions.signed("token", hashed)


def host_name(host: str) -> str | None:
    """Returns a host without its port or brackets, or None if it is no valid host."""
    found = _HOST.fullmatch(host.lower())
    return found and (found[1] or found[2] or found[3])


def secrets_equal(given: str, expected: str) -> bool:
    """Compares two secrets in constant time."""
    return hmac.compare_digest(digest(given), digest(expected))
