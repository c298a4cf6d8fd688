"""Time data-quality tools side by side on the same ten checks. See README.md.

Needs Linux, Python 3.11 or newer, and uv.
"""

import argparse
import json
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
from pathlib import Path

from harness import HERE, log, measure, virtualenv

DUCKDB, POLARS = "duckdb==2.0.1", "polars==2.2.0"
NUMPY, PANDAS, PYARROW = "numpy==2.4.6", "pandas==3.1.2", "pyarrow==27.0.0"

# name: (script in peers/, its variants, its packages)
PEERS = {
    "great-expectations": (
        "gx_pandas",
        ["pandas"],
        ["great-expectations==1.25.0", PANDAS, NUMPY, PYARROW],
    ),
    "soda": (
        "soda_duck",
        ["view", "table"],
        ["soda-core==4.28.0", "soda-duckdb==4.28.0", DUCKDB],
    ),
    "pandera": ("pandera_polars", ["eager", "lazy"], ["pandera[polars]==0.37.1", POLARS]),
    "pandera-narwhals": (  # it needs pyarrow, without declaring it, to report a failure
        "pandera_polars",
        ["narwhals-eager", "narwhals-lazy"],
        ["pandera[polars,narwhals]==0.37.1", "narwhals==2.31.0", POLARS, PYARROW],
    ),
    "dataframely": ("dataframely_polars", ["lazy", "eager"], ["dataframely==3.1.2", POLARS]),
    "pointblank": (  # it imports importlib-resources without declaring it
        "pointblank_plan",
        ["polars-lazy", "polars-eager", "duckdb"],
        ["pointblank[pl,duckdb]==1.1.1", "importlib-resources==7.1.0", POLARS, DUCKDB],
    ),
    "cuallee": (  # it imports numpy without declaring it
        "cuallee_polars",
        ["polars"],
        ["cuallee[polars]==0.15.4", POLARS, NUMPY],
    ),
}
BASELINES = {
    "duckdb": ("duckdb_sql", ["one-pass", "two-pass"], [DUCKDB]),
    "polars": ("polars_lazy", ["one-pass", "by-date", "by-symbol"], [POLARS]),
    "floor": ("floor", ["pyarrow", "polars", "duckdb"], [DUCKDB, POLARS, PYARROW]),
}
TOOLS = PEERS | BASELINES


def generated(work, name, script, *options):
    """A data file or folder and its true counts, written by the script if they are not there."""
    path = work / "data" / name
    truth = Path(f"{path}.truth.json")
    if not (path.exists() and truth.exists()):
        python = virtualenv(work, "generator", [NUMPY, PYARROW])
        log(f"generating {name}")
        subprocess.run([python, HERE / script, path, *map(str, options)], check=True)
    return path, json.loads(truth.read_text())["violations"]


def prices(work, rows, order="date", state="clean", suffix="parquet"):
    options = ["--rows", rows, "--order", order] + ["--dirty"] * (state == "dirty")
    return generated(work, f"eod_{rows}_{order}_{state}.{suffix}", "make_eod.py", *options)


def dataset(args):
    return prices(args.work, args.rows, args.order, "dirty" if args.dirty else "clean", args.format)


def against_truth(counts, truth):
    wrong = [f"{c} {counts.get(c)} (true {n})" for c, n in truth.items() if counts.get(c) != n]
    return ", ".join(wrong) or "right"


def judge(name, run, truth):
    if name == "floor":
        return "-"
    if run["counts"] is not None:
        return against_truth(run["counts"], truth)
    if name == "ours":
        right = run["exit"] == any(truth.values())
        return f"not printed; exit {run['exit']} is {'right' if right else 'wrong'}"
    return "not printed"


def summarise(results, truth):
    """One row a tool: its variant with the lowest median wall time. Then any that failed."""
    best, failed = {}, []
    for (name, variant), runs in results.items():
        row = {"tool": name, "variant": variant, "error": runs[-1]["error"]}
        if row["error"]:
            failed.append(row)
            continue
        row |= {k: statistics.median(r[k] for r in runs) for k in ("wall_s", "cpu_s")}
        row["rss_mb"] = max(r["rss_mb"] for r in runs)
        row["counts"] = "; ".join(sorted({judge(name, r, truth) for r in runs}))
        if name not in best or row["wall_s"] < best[name]["wall_s"]:
            best[name] = row
    peer = min((best[name]["wall_s"] for name in PEERS if name in best), default=None)
    floor = best.get("floor", {}).get("wall_s")
    for row in best.values():
        row["x_fastest_peer"] = peer and row["wall_s"] / peer
        row["x_floor"] = floor and row["wall_s"] / floor
    return sorted(best.values(), key=lambda row: row["wall_s"]) + failed


def markdown(rows):
    formats = {"wall_s": 2, "cpu_s": 2, "rss_mb": 0, "x_fastest_peer": 2, "x_floor": 2}
    lines = [
        "| tool | wall s | CPU s | peak RSS MB | x fastest peer | x floor | counts |",
        "|---|--:|--:|--:|--:|--:|---|",
    ]
    for row in rows:
        label = f"{row['tool']} ({row['variant']})" if row["variant"] else row["tool"]
        numbers = [f"{row[k]:.{d}f}" if row.get(k) else "-" for k, d in formats.items()]
        note = f"did not finish: {row['error']}" if row["error"] else row["counts"]
        lines.append("| " + " | ".join([label, *numbers, note.replace("|", "/")]) + " |")
    return "\n".join(lines)


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--work", type=Path, required=True, help="folder for virtualenvs and data")
    add("--rows", type=int, default=18_234_567)
    add("--order", choices=["date", "symbol", "shuffled"], default="date")
    add("--format", choices=["parquet", "csv"], default="parquet")
    add("--dirty", action="store_true", help="use data with planted faults")
    add("--runs", type=int, default=3)
    add("--only", default=",".join(TOOLS), help="default: %(default)s")
    add("--ours", metavar="'COMMAND {data}'", help="time this too; exit 0 or 1 is finished")
    add("--timeout", type=float, default=600, help="seconds a run (default %(default)s)")
    add("--memory", type=int, default=10_240, help="resident MB a run (default %(default)s)")
    add("--json", action="store_true", help="print every run as JSON instead of the table")
    args = parser.parse_args()
    args.work = args.work.resolve()
    args.only = [name for name in args.only.split(",") if name != "ours"]
    if unknown := set(args.only) - set(TOOLS):
        parser.error(f"unknown tool: {', '.join(sorted(unknown))}")
    if args.runs < 1 or args.rows < (200 if args.dirty else 1):
        parser.error("--runs and --rows must be positive (200 rows or more with --dirty)")
    for program in ["uv", *shlex.split(args.ours or "")[:1]]:
        if not shutil.which(program):
            parser.error(f"command not found: {program}")
    return args


def main():
    args = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so a running child is ended too
    data, truth = dataset(args)
    commands = {}
    if args.ours:
        commands["ours", ""] = [a.replace("{data}", str(data)) for a in shlex.split(args.ours)]
    for name in args.only:
        script, variants, packages = TOOLS[name]
        python = virtualenv(args.work, name, packages)
        for variant in variants:
            commands[name, variant] = [python, HERE / "peers" / f"{script}.py", data, variant]

    results = {key: [] for key in commands}
    load = os.getloadavg()[0]
    for turn in range(args.runs + 1):  # turn 0 warms the caches and is not counted
        for (name, variant), runs in results.items():
            if runs and runs[-1]["error"]:
                continue
            exits = (0, 1) if name == "ours" else (0,)
            run = measure(commands[name, variant], args.timeout, args.memory, exits)
            outcome = run["error"] or f"{run['wall_s']:.2f} s"
            log(f"{f'run {turn}' if turn else 'warm-up'}: {name} {variant}: {outcome}")
            if turn or run["error"]:
                runs.append(run)

    rows, cores = summarise(results, truth), len(os.sched_getaffinity(0))
    if args.json:
        every = [{"tool": n, "variant": v, **r} for (n, v), rs in results.items() for r in rs]
        head = {"data": data.name, "cores": cores, "load_at_start": load, "truth": truth}
        print(json.dumps(head | {"table": rows, "runs": every}, indent=2))
    else:
        print(f"{data.name}, {data.stat().st_size / 2**20:.1f} MB; median of {args.runs};")
        print(f"{cores} cores, load average {load:.1f} at the start\n\n{markdown(rows)}")


if __name__ == "__main__":
    main()
