"""What the tests of waivers and held rows share: five prices, of which some are bad."""

from pathlib import Path

from gating import DAY
from support import csv, rule, suite

POSITIVE = suite(rule("unique_key", key="symbol"), rule("close_positive"))
UNTIL = "2026-02-20"


def lines(**closes):
    """The lines of a file with the symbols A to E, whose close is 1 unless it is given."""
    rows = dict.fromkeys("ABCDE", 1) | closes
    return ["symbol,close", *(f"{name},{close}" for name, close in rows.items() if close != "gone")]


def deliver(gate, as_of=DAY, checks=POSITIVE, dataset="eod", flags=None, **closes):
    file = csv(" / ".join(lines(**closes)), f"in/{dataset}.csv")
    return gate.run(file, checks, dataset=dataset, as_of=as_of, **flags or {})


def hold(gate, as_of=DAY, checks=POSITIVE, limit=2, flags=None, **closes):
    flags = {"publish_to": "lake", "hold_rows": limit, **(flags or {})}
    return deliver(gate, as_of, checks, flags=flags, **closes)


def waive(gate, check="close_positive", where="symbol = 'A'", **keywords):
    keywords = {"until": UNTIL, "reason": "halted", "by": "ada"} | keywords
    return gate.waive("eod", check, where=where, **keywords)


def in_the_lake(as_of=DAY):
    """The published lines, or None."""
    file = Path(f"lake/as_of_date={as_of}/eod.csv")
    return file.read_text().splitlines() if file.exists() else None
