"""The works of targets.py: for each, its data, its true counts, and who runs it how."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from compare import BASELINES, NUMPY, PANDAS, PEERS, POLARS, PYARROW, generated, prices
from harness import DQGATE, HERE, virtualenv
from peers.rules import RULES
from race import Entrant

LARGE = 18_234_567
ROWS_A_FILE = 200
SCRIPTS = HERE / "peers"
TEN_CHECKS = ["--suite", HERE / "suite.yaml", "--as-of", "2026-02-12"]
OURS = [DQGATE, "check", "{data}", *TEN_CHECKS, "--json"]

FRAME_PEERS = {  # kind of frame: {peer: (module in peers/, its variants)}
    "polars": {
        "pointblank": ("pointblank_plan", ["polars-eager", "polars-lazy", "duckdb"]),
        "dataframely": ("dataframely_polars", ["lazy", "eager"]),
        "cuallee": ("cuallee_polars", ["polars"]),
        "pandera": ("pandera_polars", ["eager", "lazy"]),
        "pandera-narwhals": ("pandera_polars", ["narwhals-eager", "narwhals-lazy"]),
        "soda": ("soda_duck", ["view", "arrow"]),
    },
    "pandas": {
        "soda": ("soda_duck", ["arrow", "view"]),
        "pointblank": ("pointblank_plan", ["duckdb", "pandas"]),
        "pandera": ("pandera_pandas", ["pandas"]),
        "great-expectations": ("gx_pandas", ["pandas"]),
    },
}


def peer_python(folder, peer, frames=False):
    """Frames get environments of their own: a tool that finds pandas may start more slowly."""
    packages = PEERS[peer][2]
    if frames and peer in ("soda", "pointblank", "pandera"):
        extra = [p for p in (NUMPY, PANDAS, POLARS, PYARROW) if p not in packages]
        return virtualenv(folder, f"{peer}-frames", packages + extra)
    return virtualenv(folder, peer, packages)


def dqgate_on(data, options):
    return [DQGATE, "check", data, *options, "--json"]


def uuids(folder, rows):
    return generated(folder, f"uuid_{rows}.parquet", "make_uuids.py", "--rows", rows)


def slices(folder, files, suffix, state="clean"):
    """A folder of so many small files of prices, and its true counts."""
    source, _ = prices(folder, files * ROWS_A_FILE, state=state)
    options = [source, "--slices", files, "--format", suffix]
    return generated(folder, f"{source.stem}_{files}_{suffix}", "make_parts.py", *options)


def suite_options(folder, name):
    """Writes the rules of that name as a dqgate suite, and returns the flags that choose it."""
    lines = ['suite_version: "1"', "checks:"]
    for rule in RULES[name]:
        params = {"key" if rule.kind == "unique_key" else "column": rule.column}
        if rule.kind == "range":
            params["min"], params["max"] = rule.argument
        elif rule.argument:
            params["regex" if rule.kind == "pattern" else "values"] = rule.argument
        params = json.dumps(params, default=str)
        lines.append(f"  - {{name: {rule.name}, type: {rule.kind}, params: {params}}}")
    path = folder / "data" / f"{name}.suite.yaml"
    path.write_text("\n".join(lines) + "\n")
    return ["--suite", path]


def on_file(folder, rows, peers, **options):
    data, truth = prices(folder, rows, **options)
    entrants = [Entrant("dqgate", "", dqgate_on(data, TEN_CHECKS))]
    for peer in peers:
        script, variants, _ = PEERS[peer]
        command = [peer_python(folder, peer), SCRIPTS / f"{script}.py", data]
        entrants += [Entrant(peer, variant, [*command, variant]) for variant in variants]
    return entrants, truth


def on_many_files(folder, rows, _peers):
    """The one peer here is the hand-written DuckDB query, whichever peers were chosen."""
    data, truth = slices(folder, rows // ROWS_A_FILE, "parquet")
    script, variants, packages = BASELINES["duckdb"]
    python = virtualenv(folder, "duckdb", packages)
    command = [python, SCRIPTS / f"{script}.py", data / "*.parquet"]
    entrants = [Entrant("dqgate", "", dqgate_on(data, TEN_CHECKS))]
    entrants += [Entrant("duckdb", variant, [*command, variant]) for variant in variants]
    return entrants, truth


def on_frame(folder, rows, peers, kind):
    data, truth = prices(folder, rows)
    script = [SCRIPTS / "in_memory.py", data, kind]
    entrants = [Entrant("dqgate", "", [sys.executable, *script, "dqgate_frame", ""], call=True)]
    for peer, (module, variants) in FRAME_PEERS[kind].items():
        if peer in peers:
            command = [peer_python(folder, peer, frames=True), *script, module]
            entrants += [Entrant(peer, v, [*command, v], call=True) for v in variants]
    return entrants, truth


def on_rules(folder, rows, peers, name):
    if name == "uuid":
        data, truth = uuids(folder, rows)
    else:
        data, truth = generated(folder, f"wide_{rows}.parquet", "make_wide.py", "--rows", rows)
    ours = dqgate_on(data, suite_options(folder, name))
    entrants = [Entrant("dqgate", "", ours)]
    if name == "uuid":
        capped = [*ours, "--memory-limit", "1GB"]
        entrants.append(Entrant("dqgate", "under a 1 GB cap", capped, memory_mb=1024))
    for peer in sorted(peers, key=lambda peer: peer != "cuallee"):  # the likely winner first
        if peer != "great-expectations":
            tool = peer.removesuffix("-narwhals")
            command = [peer_python(folder, peer), SCRIPTS / "by_rules.py", data, name, tool]
            entrants += [Entrant(peer, variant, [*command, variant]) for variant in PEERS[peer][1]]
    return entrants, truth


@dataclass
class Work:
    label: str
    rows: int
    target: str
    prepare: Callable  # (folder, rows, names of peers) -> entrants, truth
    clean_twin: str | None = None  # the same work without faults, where no peer is slower


def parquet(order, state):
    prepare = partial(on_file, order=order, state=state)
    twin = f"{order}-clean" if state == "dirty" else None
    return Work(f"Parquet, {order} order, {state}", LARGE, "0.45, 350 MB", prepare, twin)


WORKS = {
    "date-clean": parquet("date", "clean"),
    "date-dirty": parquet("date", "dirty"),
    "symbol-clean": parquet("symbol", "clean"),
    "symbol-dirty": parquet("symbol", "dirty"),
    "shuffled": parquet("shuffled", "clean"),
    "csv": Work("CSV, clean", 3_000_000, "0.9, 450 MB", partial(on_file, suffix="csv")),
    "small-clean": Work("Parquet, clean", 7_000, "1.0", on_file),
    "small-dirty": Work("Parquet, dirty", 7_000, "1.0", partial(on_file, state="dirty")),
    "polars": Work("a Polars frame", LARGE, "0.3, no copy", partial(on_frame, kind="polars")),
    "pandas": Work("a pandas frame", LARGE, "0.3, no copy", partial(on_frame, kind="pandas")),
    "uuid": Work("a key of UUIDs", LARGE, "1.0", partial(on_rules, name="uuid")),
    "wide": Work("500 checks on 200 columns", 500_000, "0.9", partial(on_rules, name="wide")),
    "parquet-files": Work(f"Parquet files of {ROWS_A_FILE} rows", 2_000_000, "3", on_many_files),
}
