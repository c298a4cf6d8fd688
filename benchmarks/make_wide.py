"""Write the 200 columns of peers/rules.py as Parquet, with a few faults, and their truth.

NumPy counts the violations from the written file. A null violates only not_null.
"""

import argparse
import re
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from make_eod import CHUNK
from peers.rules import RULES, WIDE_COLUMNS, by_column, rules_of
from truth import write_truth

FAULTS = {  # column: (value, rows); the counts all differ, so a mixed-up one shows
    "number_03": (None, 3),
    "number_41": (-0.5, 5),
    "integer_07": (10**9, 7),
    "code_11": (13, 11),  # in range, but not allowed
    "text_05": (None, 13),
    "text_22": ("ZZ-229", 17),  # of the pattern, but not allowed
    "text_58": ("unknown", 19),  # fails both
    "date_02": (None, 23),
    "date_19": (date(2031, 1, 1), 29),
}


def values(rng, column, rows):
    rules = rules_of(column)
    if allowed := rules.get("allowed_values"):
        return pa.array(allowed).take(rng.integers(len(allowed), size=rows))
    low, high = rules["range"]
    if WIDE_COLUMNS[column] == "date":
        return pa.array(np.datetime64(low) + rng.integers((high - low).days + 1, size=rows))
    if WIDE_COLUMNS[column] == "number":
        return pa.array(rng.uniform(low, high, rows).round(2))
    return pa.array(rng.integers(low, high + 1, rows))


def write(path, rows):
    rng = np.random.default_rng(20260212)
    columns = {column: values(rng, column, rows) for column in WIDE_COLUMNS}
    for column, (value, n) in FAULTS.items():
        spoilt = np.zeros(rows, bool)
        spoilt[rng.choice(rows, n, replace=False)] = True
        good = columns[column]
        columns[column] = pc.if_else(spoilt, pa.scalar(value, good.type), good)
    pq.write_table(pa.table(columns), path, row_group_size=CHUNK, compression="snappy")


def violations(rule, column):
    if rule.kind == "not_null":
        return column.null_count
    tally = pc.value_counts(column.drop_null())
    seen, times = (part.to_numpy(zero_copy_only=False) for part in tally.flatten())
    if rule.kind == "range":
        low, high = np.array(rule.argument, seen.dtype)
        bad = (seen < low) | (seen > high)
    elif rule.kind == "allowed_values":
        bad = ~np.isin(seen, rule.argument)
    else:
        bad = np.array([not re.fullmatch(rule.argument, text) for text in seen])
    return int(times[bad].sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--rows", type=int, default=500_000)
    args = parser.parse_args()
    args.out.parent.mkdir(parents=True, exist_ok=True)
    write(args.out, args.rows)
    file, counts = pq.ParquetFile(args.out), {}
    for name, rules in by_column(RULES["wide"]).items():
        column = file.read([name])[name]
        counts |= {rule.name: violations(rule, column) for rule in rules.values()}
    write_truth(args.out, args.rows, counts)


if __name__ == "__main__":
    main()
