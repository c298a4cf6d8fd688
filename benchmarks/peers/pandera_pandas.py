"""pandera on a pandas frame in memory, collecting every failure (lazy=True).

Differs from the truth: unique_key counts every row of a repeated key (twice the truth).
"""

from collections import Counter

import pandas as pd
import pandera.pandas as pa

import workload as w


def count(frame, _variant=None):
    def column(check=None, nullable=True):
        return pa.Column(checks=check, nullable=nullable)

    def rule(name, broken):
        return pa.Check(lambda rows: ~broken(rows), error=name, ignore_na=False)

    schema = pa.DataFrameSchema(
        {name: column() for name in w.COLUMNS}
        | {
            "symbol": column(pa.Check.str_matches(w.SYMBOL_PATTERN, error="symbol_pattern")),
            "date": column(pa.Check.le(pd.Timestamp(w.LAST_DATE), error="date_not_future")),
            "open": column(nullable=False),
            "close": column(pa.Check.gt(0, error="close_positive"), nullable=False),
            "currency": column(pa.Check.isin(w.CURRENCIES, error="currency_in_set")),
        },
        checks=[
            rule("high_ge_low", lambda r: r["high"] < r["low"]),
            rule("close_in_range", lambda r: (r["close"] < r["low"]) | (r["close"] > r["high"])),
        ],
        unique=w.KEY,
    )
    counts = Counter()
    try:
        schema.validate(frame, lazy=True, inplace=True)  # or it copies the frame first
    except pa.errors.SchemaErrors as errors:
        cases = errors.failure_cases
        names = {"column_in_dataframe": "required_columns"}
        names["multiple_fields_uniqueness"] = "unique_key"
        nulls = cases["check"] == "not_nullable"
        checks = cases["check"].mask(nulls, cases["column"] + "_not_null").replace(names)
        counts.update(cases.groupby(checks)["index"].nunique(dropna=False).to_dict())
    return counts
