"""Grows the project of `dqgate demo` to 200 datasets and 100,000 runs, with copies of its runs.

`prices` gets earlier days, and the new datasets are like it. Each has a waiver, and every fourth is
built on the one before it. Of a dataset's hundred days, one is in quarantine, two were approved,
three have an alarm, and one is stale if the dataset is built on another.
"""

import shutil
from collections import defaultdict
from contextlib import chdir
from datetime import date, timedelta

from sqlalchemy import insert, select

import dqgate
from dqgate.gate.ledger import tables

DATASETS, DAYS = 200, 508  # With the demo's three short datasets, that makes 100,000 runs.
_FATES = {0: "quarantined", 1: "approved", 2: "approved", 3: "alarm", 4: "alarm", 5: "alarm"}
_STALE = 6
_DAYS_WITH_EVIDENCE = 15


def grow(folder, notable):
    """Adds the datasets and runs. `notable` has the gate ids of the demo's runs, by their role."""
    with chdir(folder):
        ledger = dqgate.Gate()._service.context.ledger
        with ledger.connection(write=True) as connection:
            copier = _Copier(folder, connection, notable)
            names = [f"prices_{n:03}" for n in range(DATASETS - len(copier.demo_datasets))]
            upstream = dict(zip(names[1::4], names[::4], strict=False))
            for age in reversed(range(DAYS)):
                for position, name in enumerate(["prices", *names]):
                    copier.add_run(name, age, (age + position) % 100, upstream.get(name))
            for position, name in enumerate(names):
                copier.add_dataset(name, position, upstream.get(name))
            for table, rows in copier.rows.items():
                connection.execute(insert(table), rows)
    with (folder / "dqgate.yaml").open("a") as project:
        for name in names:
            built_on = f", depends_on: [{upstream[name]}]" if name in upstream else ""
            project.write(f"  {name}: {{suite: prices, cadence: daily{built_on}}}\n")


class _Copier:
    """Collects the ledger's new rows, and copies the evidence that a page may read."""

    def __init__(self, folder, connection, notable):
        def rows_of(table):
            return [dict(row) for row in connection.execute(select(table)).mappings()]

        real = {run["gate_id"]: run for run in rows_of(tables.runs)}
        self.models = {role: real[gate_id] for role, gate_id in notable.items()}
        self.demo_datasets = {run["dataset"] for run in real.values()}
        self.first_price = min(run["as_of"] for run in real.values() if run["dataset"] == "prices")
        self.newest = date.fromisoformat(self.models["quarantined"]["as_of"])
        [self.waiver] = rows_of(tables.waivers)
        self.number = max(run["number"] for run in real.values())
        self.evidence = folder / ".dqgate" / "runs"
        self.rows = defaultdict(list)

    def add_run(self, dataset, age, fate, upstream):
        key = {"dataset": dataset, "part": "", "as_of": str(self.newest - timedelta(age))}
        if dataset == "prices" and key["as_of"] >= self.first_price:
            return
        role = _FATES.get(fate, "released")
        model = self.models[role]
        self.number += 1
        own = {"number": self.number, "gate_id": f"{self.number:08x}"}
        is_stale = upstream and fate == _STALE
        causes = [f"{upstream} {key['as_of']} has new content"] if is_stale else []
        unpublished = {"target": None, "snapshot": None}
        self.rows[tables.runs].append(model | key | own | unpublished | {"stale_causes": causes})
        current = None if role == "quarantined" else self.number
        stands = {"latest": self.number, "current": current, "published": False, "stale": False}
        self.rows[tables.partitions].append(key | stands)
        if upstream:
            self.rows[tables.dependants].append(key | {"dataset": upstream, "run": self.number})
        if role in ("quarantined", "approved"):
            self._add_incident(key, own, is_approved=role == "approved")
        if dataset == "prices" or role == "quarantined" or age < _DAYS_WITH_EVIDENCE:
            source = self.evidence / "prices" / model["as_of"] / model["gate_id"]
            shutil.copytree(source, self.evidence / dataset / key["as_of"] / own["gate_id"])

    def add_dataset(self, name, position, upstream):
        self.rows[tables.datasets].append({"dataset": name})
        own = {"waiver_id": f"w{position:08x}", "dataset": name}
        self.rows[tables.waivers].append(self.waiver | own)
        if upstream:
            self.rows[tables.dependencies].append({"dataset": name, "upstream": upstream})

    def _add_incident(self, key, own, is_approved):
        at = f"{key['as_of']}T12:00:00.000000Z"
        times = {"opened_at": at, "closed_at": at if is_approved else None}
        self.rows[tables.incidents].append(key | times | {"id": own["gate_id"]})
        if is_approved:
            said = dict.fromkeys(("by", "reason", "run_id", "dq_report_uri"), "made up")
            decided = {"state": "approved", "at": at, "new_baseline": False}
            self.rows[tables.decisions].append(own | said | decided)
