"""Hand-written PostgreSQL SQL, on the table `eod` of the database at a URL.

Variants: plain (what most people would write); two-scans (row checks, then keys); grouped (one
scan in groups of a symbol and 64 days, each day a bit, so the pattern is matched once a group).
"""

import workload as w

BAD_SYMBOL = f"symbol !~ '{w.SYMBOL_PATTERN}'"
ROW_CHECKS = {
    "close_not_null": "close IS NULL",
    "open_not_null": "open IS NULL",
    "close_positive": "close <= 0",
    "high_ge_low": "high < low",
    "close_in_range": "close < low OR close > high",
    "date_not_future": f"date > DATE '{w.LAST_DATE}'",
    "currency_in_set": f"currency NOT IN {w.CURRENCIES}",
}
COUNTS = ", ".join(f"count(*) FILTER (WHERE {bad}) AS {name}" for name, bad in ROW_CHECKS.items())
SUMS = ", ".join(f"sum({name}) AS {name}" for name in ROW_CHECKS)
DAY = "(date - DATE '1970-01-01')"
GROUPS = f"""
    symbol, count(*) AS n, bit_count(bit_or(1::bigint << ({DAY} & 63))::bit(64)) AS days
    FROM eod GROUP BY symbol, {DAY} >> 6
"""
OF_GROUPS = f"""
    sum(n - coalesce(days, 1)) AS unique_key,
    coalesce(sum(n) FILTER (WHERE {BAD_SYMBOL}), 0) AS symbol_pattern
"""
QUERIES = {
    "plain": f"""
        SELECT {COUNTS}, count(*) FILTER (WHERE {BAD_SYMBOL}) AS symbol_pattern,
            count(*) - (SELECT count(*) FROM (SELECT DISTINCT symbol, date FROM eod) k)
            AS unique_key
        FROM eod
    """,
    "two-scans": f"""
        SELECT * FROM (SELECT {COUNTS} FROM eod) r, (SELECT {OF_GROUPS} FROM (SELECT {GROUPS}) g) k
    """,
    "grouped": f"SELECT {SUMS}, {OF_GROUPS} FROM (SELECT {COUNTS}, {GROUPS}) g",
}


def count(url, variant):
    import psycopg

    with psycopg.connect(url) as connection:
        connection.execute("SET jit = off; SET work_mem = '32MB'")  # as dqgate does
        present = [c.name for c in connection.execute("SELECT * FROM eod LIMIT 0").description]
        found = connection.execute(QUERIES[variant])
        counts = dict(zip([c.name for c in found.description], found.fetchone(), strict=True))
    return counts | {"required_columns": len(set(w.COLUMNS) - set(present))}


if __name__ == "__main__":
    w.emit(count(*w.arguments("grouped")))
