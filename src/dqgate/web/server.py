"""The listening socket, and uvicorn on it."""

import signal
import socket

import uvicorn
from fastapi import FastAPI

from dqgate.errors import UsageError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        why = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise UsageError(
            f"cannot listen on {host} port {port}: {why}. Choose another --port or --host"
        ) from None
    # asyncio sets this only on its own sockets. Without it a kept connection waits 40 ms a reply.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        access_log=False,  # A sign-in link holds a token.
        proxy_headers=False,  # Trust in a proxy goes by the real peer.
        server_header=False,
        log_level="warning",
        lifespan="on",  # Its end deletes the cached bad rows.
        ws="none",
    )
    # A closed terminal stops it in good order too, unless `nohup` says otherwise.
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, lambda *_: signal.raise_signal(signal.SIGTERM))
    uvicorn.Server(config).run([listener])
