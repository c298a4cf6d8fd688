"""Times dqgate alone at one size and at ten times that, under a memory limit."""

import argparse
import signal
import sys
from functools import partial
from pathlib import Path

from compare import generated, prices
from race import Entrant, race
from works import LARGE, TEN_CHECKS, dqgate_on, slices, suite_options, uuids

TARGET = 12
CSV_ROWS = 3_000_000


def many_rows(args):
    small = prices(args.work, args.rows, state=args.state)
    name = f"{small[0].stem}_x10"
    large = generated(args.work, name, "make_parts.py", small[0], "--copies", 10)
    return f"{args.rows:,} rows of Parquet, {args.state}", TEN_CHECKS, small, large


def many_rows_of_csv(args):
    source, _ = prices(args.work, min(args.rows, CSV_ROWS), state=args.state)

    def copies(count):
        options = [source, "--copies", count, "--format", "csv"]
        return generated(args.work, f"{source.stem}_x{count}_csv", "make_parts.py", *options)

    return (
        f"{min(args.rows, CSV_ROWS):,} rows of CSV, {args.state}",
        TEN_CHECKS,
        copies(1),
        copies(10),
    )


def many_files(args, suffix):
    small, large = (slices(args.work, n, suffix, args.state) for n in (args.files, args.files * 10))
    return f"{args.files:,} {suffix} files, {args.state}", TEN_CHECKS, small, large


def many_uuids(args):
    small, options = uuids(args.work, args.rows), ["--rows", args.rows, "--files", 10]
    large = generated(args.work, f"uuid_{args.rows}_x10", "make_uuids.py", *options)
    return f"{args.rows:,} UUIDs", suite_options(args.work, "uuid"), small, large


WORKS = {
    "rows": many_rows,
    "csv": many_rows_of_csv,
    "parquet-files": partial(many_files, suffix="parquet"),
    "csv-files": partial(many_files, suffix="csv"),
    "uuid": many_uuids,
}


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, required=True, help="folder for virtualenvs and data")
    add("--works", default=",".join(WORKS), help="default: %(default)s")
    add("--rows", type=int, default=LARGE, help="at the smaller size")
    add("--files", type=int, default=1_000, help="at the smaller size")
    add("--state", choices=["clean", "dirty"], default="dirty", help="of the prices")
    add("--memory-limit", type=int, default=1024, metavar="MB", help="default: %(default)s")
    add("--runs", type=int, default=1)
    add("--prepare", action="store_true", help="write the data, and stop")
    args = parser.parse_args()
    args.work, args.works = args.work.resolve(), args.works.split(",")
    if unknown := set(args.works) - set(WORKS):
        parser.error(f"unknown work: {', '.join(sorted(unknown))}")
    if min(args.runs, args.files, args.memory_limit) < 1 or args.rows < 200:
        parser.error("--runs, --files and --memory-limit must be positive, --rows 200 or more")
    return args


def table_row(label, entrants, verdicts, limit_mb):
    cells = [label]
    for entrant in entrants:
        cells += ["-", "-"] if entrant.error else [f"{entrant.seconds:.2f}", f"{entrant.mb:.0f}"]
    one, ten = entrants
    if one.error or ten.error:
        cells += ["-", "-"]
    else:
        under = max(one.mb, ten.mb) <= limit_mb
        cells += [f"{ten.seconds / one.seconds:.1f}", "yes" if under else "no"]
    cells.append("; ".join(dict.fromkeys(verdicts)).replace("|", "/"))
    return "| " + " | ".join(cells) + " |"


def main():
    args = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so a running child is ended too
    ready = [WORKS[name](args) for name in args.works]
    if args.prepare:
        return
    limit, all_right = f"{args.memory_limit}MiB", True
    print(f"| 1x | s | MB | 10x s | 10x MB | time ratio (target {TARGET})", end=" ")
    print(f"| under {limit} | counts |\n|---|--:|--:|--:|--:|--:|---|---|", flush=True)
    for label, suite, *sizes in ready:
        options = [*suite, "--memory-limit", limit]
        entrants = [Entrant("dqgate", data.name, dqgate_on(data, options)) for data, _ in sizes]
        race(entrants, args.runs)
        verdicts = [
            f"did not finish: {entrant.error}" if entrant.error else entrant.verdict(truth)
            for entrant, (_, truth) in zip(entrants, sizes, strict=True)
        ]
        print(table_row(label, entrants, verdicts, args.memory_limit), flush=True)
        all_right &= set(verdicts) == {"right"}
    sys.exit(0 if all_right else 1)


if __name__ == "__main__":
    main()
