"""Write a folder of files from one Parquet file of make_eod.py, and the folder's truth.

--copies N moves each copy's dates further from the last date, past ones back and future ones on.
So copies share no key and keep their faults: the truth is N times that of the source.
--slices N cuts the rows into N files, and the truth stays.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as pv
import pyarrow.parquet as pq

from make_eod import CHUNK, SCHEMA
from peers.workload import LAST_DATE
from truth import read_truth, write_truth


def write(rows, path):
    if path.suffix == ".csv":
        pv.write_csv(rows, path, pv.WriteOptions(quoting_style="none", quoting_header="none"))
    else:
        pq.write_table(rows, path, CHUNK, compression="snappy")


def write_copies(table, folder, copies, suffix):
    dates, last = table["date"].to_numpy(), np.datetime64(LAST_DATE)
    step = np.where(dates > last, 1, -1) * (np.abs(dates - last).max() + np.timedelta64(1, "D"))
    for i in range(copies):
        moved = table.set_column(SCHEMA.get_field_index("date"), "date", pa.array(dates + i * step))
        write(moved, folder / f"part_{i}.{suffix}")


def write_slices(table, folder, slices, suffix):
    for i in range(slices):
        rows = table[len(table) * i // slices : len(table) * (i + 1) // slices]
        write(rows, folder / f"part_{i:05}.{suffix}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("source", type=Path)
    how = parser.add_mutually_exclusive_group(required=True)
    how.add_argument("--copies", type=int)
    how.add_argument("--slices", type=int)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    args = parser.parse_args()
    table, times = pq.read_table(args.source), args.copies or 1
    args.out.mkdir(parents=True, exist_ok=True)
    if args.copies:
        write_copies(table, args.out, args.copies, args.format)
    else:
        write_slices(table, args.out, args.slices, args.format)
    counts = read_truth(args.source)["violations"]
    write_truth(args.out, len(table) * times, {check: n * times for check, n in counts.items()})


if __name__ == "__main__":
    main()
