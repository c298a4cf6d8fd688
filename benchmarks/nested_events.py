"""A million nested events in JSON Lines: dqgate beside a hand-written DuckDB query.

It exits 1 where a target is missed.
"""

import argparse
import json
import random
import statistics
import sys
from collections import Counter
from pathlib import Path

from harness import DQGATE, measure

EVENTS, ROUNDS = 1_000_000, 5
MOST_RATIO, LIMIT_MB = 2, 512
KINDS = ["view", "click", "buy"]
SUITE = """\
suite_version: "1"
causes: false
checks:
  - {name: key, type: unique_key, params: {key: id}}
  - {name: city, type: not_null, params: {column: user.addr.city}}
  - {name: amount, type: range, params: {column: amount, min: 0}}
  - {name: tags, type: condition, params: {sql: len(tags) > 0}}
  - {name: kind, type: allowed_values, params: {column: kind, values: [view, click, buy]}}
  - {name: future, type: not_in_future, params: {column: ts}}
"""
QUERY = """
import json, sys, duckdb
found = duckdb.execute('''
    SELECT count(*) - count(DISTINCT id) AS key, count(*) FILTER (user.addr.city IS NULL) AS city,
        count(*) FILTER (amount < 0) AS amount, count(*) FILTER (len(tags) = 0) AS tags,
        count(*) FILTER (kind NOT IN ('view', 'click', 'buy')) AS kind,
        count(*) FILTER (CAST(ts AS DATE) > DATE '2026-02-12') AS future
    FROM read_json(?)''', [sys.argv[1]])
print(json.dumps(dict(zip([column[0] for column in found.description], found.fetchone()))))
"""
FAULTS = {
    "key": lambda event: event.update(id=event["id"] - 1),
    "city": lambda event: event["user"].update(addr=None),
    "amount": lambda event: event.update(amount=-1.5),
    "tags": lambda event: event.update(tags=[]),
    "kind": lambda event: event.update(kind="other"),
    "future": lambda event: event.update(ts="2026-02-13T00:00:00Z"),
}


def write_events(path, is_dirty):
    """Writes the events, and returns how many faults of each kind they have."""
    chance = random.Random(1)
    planted = Counter(dict.fromkeys(FAULTS, 0))
    with path.open("w") as file:
        for number in range(EVENTS):
            address = {"city": chance.choice(["Oslo", "Lima"]), "zip": f"{number % 99_999:05}"}
            event = {
                "id": number,
                "ts": f"2026-02-12T{number % 24:02}:{number % 59:02}:{number % 53:02}Z",
                "kind": chance.choice(KINDS),
                "user": {"id": chance.randrange(10**6), "addr": address},
                "amount": round(100 * chance.random(), 2),
                "tags": ["new", "mobile"][: chance.randint(1, 2)],
                "items": [{"sku": f"x{number % 97}", "quantity": 2}],
            }
            if is_dirty and number % 1000 == 999:
                name = chance.choice(list(FAULTS))
                FAULTS[name](event)
                planted[name] += 1
            print(json.dumps(event), file=file)
    return dict(planted)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", required=True, type=Path, help="folder for the data")
    work = parser.parse_args().work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    suite, file = work / "events.yaml", work / "events.jsonl"
    suite.write_text(SUITE)
    ours = [DQGATE, "check", file, "--suite", suite, "--as-of", "2026-02-12", "--json"]
    commands = {
        "Hand-written query": [sys.executable, "-c", QUERY, file],
        "dqgate": ours,
        f"dqgate, `--memory-limit {LIMIT_MB}MB`": [*ours, "--memory-limit", f"{LIMIT_MB}MB"],
    }
    is_missed = False
    for state in ("clean", "dirty"):
        truth = write_events(file, state == "dirty")
        runs = {name: [] for name in commands}
        for _ in range(1 + ROUNDS):
            for name, command in commands.items():
                run = measure(command, 600, 10_240, {0, 1})
                assert run["counts"] == truth, (name, run)
                runs[name].append(run)
        seconds = {name: statistics.median(r["wall_s"] for r in runs[name][1:]) for name in runs}
        for name in commands:
            megabytes = max(run["rss_mb"] for run in runs[name])
            ratio = seconds[name] / seconds["Hand-written query"]
            print(f"| {name} | {state} | {seconds[name]:.2f} | {megabytes:.0f} | {ratio:.1f} |")
            is_missed |= ratio > MOST_RATIO or ("limit" in name and megabytes > LIMIT_MB)
    sys.exit(is_missed)


if __name__ == "__main__":
    main()
