"""Hand-written Spark SQL, on the view `eod`. The variants are those of postgres_sql.py."""

import workload as w
from postgres_sql import COUNTS, SUMS

BAD_SYMBOL = f"symbol NOT RLIKE r'{w.SYMBOL_PATTERN}'"
GROUPS = """
    symbol, count(*) AS n, bit_count(bit_or(shiftleft(1L, unix_date(date) & 63))) AS days
    FROM eod GROUP BY symbol, shiftright(unix_date(date), 6)
"""
OF_GROUPS = f"""
    sum(n - coalesce(days, 1)) AS unique_key,
    coalesce(sum(n) FILTER (WHERE {BAD_SYMBOL}), 0) AS symbol_pattern
"""
QUERIES = {
    "plain": f"""
        SELECT {COUNTS}, count_if({BAD_SYMBOL}) AS symbol_pattern,
            count(*) - (SELECT count(DISTINCT struct(symbol, date)) FROM eod) AS unique_key
        FROM eod
    """,
    "two-scans": f"""
        SELECT * FROM (SELECT {COUNTS} FROM eod) r, (SELECT {OF_GROUPS} FROM (SELECT {GROUPS}) g) k
    """,
    "grouped": f"SELECT {SUMS}, {OF_GROUPS} FROM (SELECT {COUNTS}, {GROUPS}) g",
}


def count(session, variant):
    missing = set(w.COLUMNS) - set(session.table("eod").columns)
    return session.sql(QUERIES[variant]).collect()[0].asDict() | {"required_columns": len(missing)}
