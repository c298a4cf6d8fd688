"""Write the clean partitions of every dataset, and faulty copies of them, as Parquet files.

    python benchmarks/monitoring/make_cases.py --work DIR

Each folder DIR/<half>/<dataset> gets clean/<YYYY-MM-DD>.parquet, faulty/<n>.parquet and
faults.json, which says what each faulty file was made from. The first 28 partitions are only for
learning, so no fault is made in them. Every run writes the same data.
"""

import argparse
import itertools
import json
import shutil
import zlib
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from catalog import DATASETS, HALVES
from datasets import LEARNED, partitions
from faults import groups
from unforeseen_faults import unforeseen

COPIES = 3
ATTEMPTS = 300


def faulty_copies(fault, degree, clean, days, rng):
    """Return COPIES of (day, table, column), or none if the fault does not suit the dataset.

    An attempt that changes nothing, or that leaves no row, is made again on the next of `days`.
    """
    copies = []
    for day in itertools.islice(days, ATTEMPTS):
        if not (made := fault(clean[day], degree, rng)):
            continue
        table, column = made
        if len(table) and not table.equals(clean[day]):
            copies.append((day, table, column))
        if len(copies) == COPIES:
            return copies
    return []


def write_cases(dataset, folder):
    """Write one dataset's files in place of any earlier ones, and print how many there are."""
    if folder.exists():
        shutil.rmtree(folder)
    (folder / "clean").mkdir(parents=True)
    (folder / "faulty").mkdir()
    clean = partitions(dataset)
    for day, table in clean.items():
        pq.write_table(table, folder / "clean" / f"{day}.parquet")

    fault_groups = groups(dataset)
    if dataset.half != "development":
        fault_groups["unforeseen"] = unforeseen(dataset, list(clean.values()))
    rng = np.random.default_rng(zlib.crc32(dataset.name.encode()))
    # Going round the shuffled days spreads the faults evenly and ties no kind to a season.
    days = itertools.cycle(rng.permutation(list(clean)[LEARNED:]).tolist())
    records = []
    for group, faults in fault_groups.items():
        for kind, (fault, degrees) in faults.items():
            for degree in degrees:
                for day, table, column in faulty_copies(fault, degree, clean, days, rng):
                    file = f"faulty/{len(records)}.parquet"
                    pq.write_table(table, folder / file)
                    records.append(
                        {
                            "file": file,
                            "day": day,
                            "group": group,
                            "kind": kind,
                            "degree": degree,
                            "column": column,
                        }
                    )
    (folder / "faults.json").write_text(json.dumps(records, indent=1))
    print(f"{dataset.half}/{dataset.name}: {len(clean)} clean, {len(records)} faulty", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--work", type=Path, required=True, help="the folder to write to")
    parser.add_argument("--half", choices=HALVES, help="write only this set")
    args = parser.parse_args()
    for dataset in DATASETS:
        if args.half in (None, dataset.half):
            write_cases(dataset, args.work / dataset.half / dataset.name)


if __name__ == "__main__":
    main()
