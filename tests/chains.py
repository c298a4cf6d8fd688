"""What the tests of dependencies share: small datasets that are built on one another."""

import dqgate
from gating import DAY, files_in, project
from support import csv, rule, suite

CHECKS = suite(rule("close_positive"))
CHAIN = {
    "prices": {},
    "features": {"depends_on": ["prices"]},
    "model": {"depends_on": ["features"]},
}


def pipeline(datasets=CHAIN, published=True, **settings):
    """Writes a project, and returns its gate. Each dataset is published to `lake/ID`."""
    listed = {
        name: own | ({"publish_to": f"lake/{name}"} if published else {})
        for name, own in datasets.items()
    }
    return project(datasets=listed, **settings)


def delivery(dataset, close):
    """A file with one close. Below 0, it fails."""
    return csv(f"symbol,close / A,{close}", f"in/{dataset}.csv")


def deliver(gate, dataset, close=1, as_of=DAY, **keywords):
    return gate.run(delivery(dataset, close), CHECKS, dataset=dataset, as_of=as_of, **keywords)


def deliver_all(gate, close=1):
    return [deliver(gate, name, close) for name in CHAIN]


def released(gate, dataset, as_of=DAY):
    """The run that consumers get, or None."""
    try:
        return gate.verify(dataset=dataset, as_of=as_of)
    except dqgate.Blocked:
        return None


def published(dataset):
    """The closes in a dataset's target."""
    files = files_in(f"lake/{dataset}")
    return [int(data.rpartition(b",")[2]) for name, data in files.items() if name.startswith("as_")]


def upstream_ids(run):
    return [entry["gate_id"] for entry in run.contract["upstream"]]
