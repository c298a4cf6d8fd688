"""The TLS settings of requests to webhooks, Slack and the catalog."""

import os
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ssl import SSLContext


def ssl_context() -> "SSLContext":
    """Returns one context for all requests, since loading the certificates is slow."""
    return _context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@lru_cache(maxsize=1)
def _context(*_variables: str | None) -> "SSLContext":
    """httpx reads the variables itself. They are arguments so that a change takes effect."""
    import httpx

    return httpx.create_ssl_context()
