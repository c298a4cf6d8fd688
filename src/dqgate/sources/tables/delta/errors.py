"""The errors for a Delta table that is damaged, or that dqgate cannot read exactly."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from dqgate.errors import DqgateError, RunError, UsageError
from dqgate.storage.location import Location


def refused(table: Location, what: str) -> UsageError:
    """Returns the error for a table that uses something which dqgate does not read."""
    return UsageError(
        f"the Delta table {table} uses {what}, which dqgate does not read. "
        "Check it as a Spark DataFrame, or export it to Parquet"
    )


@contextmanager
def map_errors(table: Location, fault: str) -> Iterator[None]:
    """Turns any error within into one of dqgate's, which names the likely `fault`."""
    try:
        yield
    except (DqgateError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no `Exception`
        if feature := re.search(r"Feature '([\w-]+)' is not supported", str(error)):
            raise refused(table, feature[1]) from None
        # The library's own words may quote the data.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise RunError(f"cannot read the Delta table {table}: {fault} ({cause})") from None
