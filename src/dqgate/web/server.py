"""The listening socket, and uvicorn on it."""

import socket

import uvicorn
from fastapi import FastAPI

from dqgate.errors import UsageError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError, UnicodeError) as error:
        why = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise UsageError(
            f"cannot listen on {host} port {port}: {why}. Choose another --port or --host"
        ) from None


def run(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        access_log=False,  # a sign-in link holds a token
        proxy_headers=False,  # trust in a proxy goes by the real peer
        server_header=False,
        log_level="warning",
        lifespan="off",
        ws="none",
    )
    uvicorn.Server(config).run([listener])
