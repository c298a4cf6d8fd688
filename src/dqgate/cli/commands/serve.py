"""`dqgate serve` and `token`."""

import getpass
import os
import re
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dqgate.cli import options, screen
from dqgate.errors import UsageError
from dqgate.web.tokens import add_token, is_name, new_token


def serve(
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8400,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="Another name that the server goes by.")
    ] = None,
    by: Annotated[
        str | None,
        Option(metavar="NAME", help="Who holds the single token; by default, your login."),
    ] = None,
    tokens: Annotated[
        Path | None, Option(metavar="FILE", help="Named tokens, from `dqgate token`.")
    ] = None,
    user_header: Annotated[
        str | None, Option(metavar="NAME", help="The header in which a proxy names its user.")
    ] = None,
    trust_proxy: Annotated[
        list[str] | None, Option(metavar="ADDRESS", help="That proxy's address or network.")
    ] = None,
    reviewer: Annotated[
        list[str] | None, Option(metavar="NAME", help="A user of the proxy who may decide.")
    ] = None,
    store: options.Store = None,
    ledger: options.Ledger = None,
) -> None:
    """Review runs in a browser, or through a JSON API. Prints a sign-in link.

    Example: dqgate serve --port 8400
    """
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise UsageError("dqgate serve needs dqgate[web]")
    from dqgate.web import server
    from dqgate.web.access import Access
    from dqgate.web.app import create_app
    from dqgate.web.sessions import state_folder

    given = _token_from_environment()
    made = None if given or tokens or user_header else new_token()
    if not host:
        raise UsageError("--host takes an address, such as 127.0.0.1")
    gate = options.gate(store, ledger)
    access = Access(
        token=given or made,
        token_is_made_at_start=bool(made),
        name=_holder(by) if given or made else "",
        tokens=tokens,
        user_header=user_header,
        proxies=trust_proxy or (),
        reviewers=reviewer or (),
        hosts=[host, *(allow_host or ())],
        state_folder=state_folder(gate.context.store.uri),
    )
    app = create_app(gate, access)
    with server.listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        if not ip_address(address).is_loopback:
            screen.warn(
                "tokens and data cross the network in the clear; put an HTTPS proxy in front"
            )
        local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, host)
        url = f"http://[{local}]:{port}" if ":" in local else f"http://{local}:{port}"
        screen.show(f"Serving on {url}. Ctrl-C stops it.")
        if made:
            screen.show(f"Sign in as {access.name}: {url}/?token={made}")
        elif given or tokens:
            screen.show(f"Sign in with your token: {url}/sign-in")
        server.run(app, listener)


def _token_from_environment() -> str | None:
    given = os.environ.get("DQGATE_TOKEN", "").strip()
    if given and not re.fullmatch(r"[!-~]{16,}", given):
        raise UsageError(
            "DQGATE_TOKEN needs at least 16 ASCII characters and no space. "
            "`openssl rand -hex 32` makes one"
        )
    return given or None


def _holder(by: str | None) -> str:
    """Returns whose name goes on the decisions that are made with the single token."""
    try:
        name = getpass.getuser() if by is None else by
    except (KeyError, OSError):  # A container's user may have no name.
        name = ""
    if not is_name(name):
        raise UsageError("say whose name goes on the decisions: --by NAME")
    return name


def token(
    name: Annotated[str, Argument(metavar="NAME", help="It goes on their decisions.")],
    tokens: Annotated[Path, Option(metavar="FILE", help="Where the token's hash is added.")],
    role: Annotated[str, Option("--role", metavar="ROLE", help="viewer or reviewer.")] = "viewer",
    json: options.Json = False,
) -> None:
    """Make a named token for `dqgate serve --tokens FILE`. It is shown only this once.

    Example: dqgate token risk-desk --role reviewer --tokens tokens.txt
    """
    made = add_token(tokens, name, role)
    if json:
        screen.show_json({"name": name, "role": role, "token": made})
    else:
        screen.show(made)
