"""Opens the review site's socket, and serves the site on it with uvicorn."""

import signal
import socket

import uvicorn
from fastapi import FastAPI

from dqgate.errors import UsageError


def listen(host: str, port: int) -> socket.socket:
    """Returns a listening socket. Raises `UsageError` if the address cannot be used."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        message = str(getattr(error, "strerror", None) or error)
        why, _, _ = message.partition(" (while")  # The rest repeats the address.
        raise UsageError(
            f"cannot listen on {host} port {port}: {why}. Choose another --port or --host"
        ) from None
    # asyncio sets this only on its own sockets. Without it, replies on a reused connection
    # each wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serves the app until the process is told to stop."""
    config = uvicorn.Config(
        app,
        access_log=False,  # A sign-in link holds a token.
        proxy_headers=False,  # Whether a proxy is trusted depends on the peer's real address.
        server_header=False,
        log_level="warning",
        lifespan="on",  # The app deletes its cached bad rows when it shuts down.
        ws="none",
    )
    # Closing the terminal shuts the server down cleanly too, unless it runs under `nohup`.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    uvicorn.Server(config).run([listener])
