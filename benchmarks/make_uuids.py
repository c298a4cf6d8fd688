"""Write a Parquet column `id` of random UUIDs as text, with a few repeated, and its truth.

With --files, OUT is a folder of that many files of --rows each. pyarrow counts the duplicates in
each written file. Files are taken to share no key, since a key has 122 random bits.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from make_eod import CHUNK
from truth import write_truth

DUPLICATES = 7
SCHEMA = pa.schema({"id": pa.string()})


def as_text(raw):
    digits = np.frombuffer(raw.tobytes().hex().encode(), np.uint8).reshape(-1, 32)
    text = np.ascontiguousarray(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1))
    offsets = np.arange(len(raw) + 1, dtype=np.int32) * 36
    return pa.StringArray.from_buffers(len(raw), pa.py_buffer(offsets), pa.py_buffer(text))


def write(path, rows, seed):
    rng = np.random.default_rng(seed)
    raw = rng.integers(0, 2**64, (rows, 2), np.uint64).view(np.uint8)
    raw[:, 6] = raw[:, 6] & 0x0F | 0x40  # version 4
    raw[:, 8] = raw[:, 8] & 0x3F | 0x80
    copies, originals = rng.choice(rows, (2, DUPLICATES), replace=False)
    raw[copies] = raw[originals]
    with pq.ParquetWriter(path, SCHEMA, compression="snappy") as writer:
        for start in range(0, rows, CHUNK):
            writer.write_batch(pa.record_batch([as_text(raw[start : start + CHUNK])], SCHEMA))


def count_duplicates(path):
    ids = pq.read_table(path)["id"]
    return len(ids) - pc.count_distinct(ids).as_py()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    parser.add_argument("--rows", type=int, default=18_234_567)
    parser.add_argument("--files", type=int)
    args = parser.parse_args()
    paths = [args.out / f"part_{i}.parquet" for i in range(args.files or 0)] or [args.out]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    for seed, path in enumerate(paths):
        write(path, args.rows, seed)
    duplicates = sum(map(count_duplicates, paths))
    write_truth(args.out, args.rows * len(paths), {"unique_key": duplicates})


if __name__ == "__main__":
    main()
