"""Hands a frame to DuckDB through Arrow's C interface alone."""

from typing import Any


class ArrowStream:
    """Shows a frame as plain Arrow, so that DuckDB gives it no treatment of its own."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._frame.__arrow_c_stream__()
