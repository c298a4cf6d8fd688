"""Reads the values of a pandas, Polars or NumPy series, or of any iterable."""

from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from dqgate.errors import UsageError


def present_values(series: Any) -> Any:
    """Returns the values that are not missing: an array if all are numbers, and else a list.

    Times and durations count as numbers, in seconds.
    """
    if hasattr(series, "dropna"):
        series = series.dropna()
    is_category = str(getattr(series, "dtype", "")) == "category"
    values = np.asarray(series) if hasattr(series, "__array__") else np.array(list(series), object)
    if values.ndim != 1:
        raise UsageError("give one column of values on each side")
    if values.dtype.kind in "Mm":  # datetime64 and timedelta64
        values = (values - np.zeros(1, values.dtype)) / np.timedelta64(1, "s")
    if values.dtype.kind not in "iuf" or is_category:  # neither integers nor floats
        kept = [value for value in values.tolist() if not _is_missing(value)]
        if is_category or not all(map(is_quantity, kept)):
            return kept
        numbers = [value.timestamp() if isinstance(value, datetime) else value for value in kept]
        values = np.array(numbers, float)
    return np.nan_to_num(values[~np.isnan(values)])  # infinity counts, as the largest number


def present_numbers(series: Any) -> Any:
    """Returns the values that are not missing, as an array. All must be numbers."""
    values = present_values(series)
    if isinstance(values, list):
        raise UsageError("these values are not all numbers; use detect_categorical_drift")
    return values


def present_categories(series: Any) -> list[Any]:
    """Returns the values that are not missing, as a list."""
    values = present_values(series)
    return values if isinstance(values, list) else list(values.tolist())


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or str(value) in ("nan", "NaN", "<NA>", "NaT")


def is_quantity(value: Any) -> bool:
    kinds = int | float | Decimal | np.number | datetime
    return isinstance(value, kinds) and not isinstance(value, bool)
