"""Random rows, suites and waivers, and what plain Python says that the gate must do with them."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

from support import rule, suite

UNREADABLE = "abc"
NOTES = [
    *[None, "plain", " padded ", "Zürich €", 'say "no"', "a,b;c|d\te", "back\\slash"],
    *["two\nlines", "two\r\nlines", "gap\n\nbetween", "ends\n", '"\n"', "9,A,1,X,-1\nlike a row"],
]


class Row(NamedTuple):
    id: int
    symbol: str | None
    day: int
    venue: str
    close: float | str | None
    desk: str | None  # No suite reads this column, or the two after it.
    lot: int
    note: str | None

    @property
    def price(self):
        return None if self.close == UNREADABLE else self.close


def random_rows(random):
    """Each venue has one row that breaks no rule, so that every check has something to judge."""
    rows = [Row(0, f"OK{venue}", 1, venue, 1.0, "south", 2, None) for venue in "XY"]
    closes = [1.0, 2.5] * random.choice([2, 5]) + [-1.0, 0.0, 99.0, None]
    closes += [UNREADABLE] * random.choice([0, 0, 2])
    for _ in range(random.randint(3, 12)):
        symbol = random.choice(["A", "A", "B", "B", "C", None])
        key = symbol, random.randint(1, 5), random.choice("XY")
        unread = random.choice(["north", "south", None]), random.choice([2, 9, 10])
        rows.append(Row(0, *key, random.choice(closes), *unread, random.choice(NOTES)))
    random.shuffle(rows)
    return [row._replace(id=number) for number, row in enumerate(rows, 1)]


# A rule returns its faults and the number of rows that it judged. A fault is a list of rows.


def each_row(is_bad, is_judged=lambda row: row.price is not None):
    def find(rows):
        judged = list(filter(is_judged, rows))
        return [[row] for row in judged if is_bad(row)], len(judged)

    return find


def grouped(rows, key):
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return list(groups.values())


def repeated_keys(rows):
    same_key = grouped(rows, lambda row: (row.symbol, row.day))
    return [group for group in same_key if len(group) > 1], len(rows)


def spikes(rows):
    return [[row] for row in rows if (row.price or 0) > 50], len(rows)


def symbols_with_spikes(rows):
    faults = [[one for one in rows if one.symbol == row.symbol] for [row] in spikes(rows)[0]]
    return faults, len(rows)


def busy_symbols(rows):
    return [group for group in grouped(rows, lambda row: row.symbol) if len(group) > 3], len(rows)


def jumps(rows):
    priced = [row for row in rows if row.price is not None]
    return [[row] for last, row in pairwise(priced) if row.price - last.price > 50], len(rows)


def query(sql):
    return "query", {"sql": sql}


RULES = {
    "positive": ("range", {"column": "close", "above": 0}, each_row(lambda row: row.price <= 0)),
    "modest": ("condition", {"sql": "close < 50"}, each_row(lambda row: row.price >= 50)),
    "priced": ("not_null", {"column": "close"}, each_row(lambda row: row.close is None, bool)),
    "listed": (
        "allowed_values",
        {"column": "symbol", "values": ["A", "B", "OKX", "OKY"]},
        each_row(lambda row: row.symbol == "C", lambda row: row.symbol),
    ),
    "unique": ("unique_key", {"key": ["symbol", "day"]}, repeated_keys),
    "spikes": (*query("SELECT id, close FROM data WHERE close > 50"), spikes),
    "spiking": (*query("SELECT symbol FROM data WHERE close > 50"), symbols_with_spikes),
    "busy": (
        *query("SELECT symbol, count(*) AS times FROM data GROUP BY 1 HAVING count(*) > 3"),
        busy_symbols,
    ),
    "jumps": (
        *query(
            "SELECT id FROM data WHERE close IS NOT NULL "
            "QUALIFY close - lag(close) OVER (ORDER BY id) > 50"
        ),
        jumps,
    ),
}
CONDITIONS = {
    "symbol = 'A'": lambda row: row.symbol == "A",
    "symbol <> 'A'": lambda row: row.symbol not in ("A", None),
    "symbol IS NULL OR symbol = 'B'": lambda row: row.symbol in ("B", None),
    "venue = 'X'": lambda row: row.venue == "X",
    "day <= 3": lambda row: row.day <= 3,
    "close < 0 OR close > 50": lambda row: row.price is not None and not 0 <= row.price <= 50,
    "desk = 'north'": lambda row: row.desk == "north",
    "NOT desk = 'north'": lambda row: row.desk == "south",
    "lot > 2": lambda row: row.lot > 2,  # As text, 10 would be less.
}


def is_above(count, total, limit):
    if isinstance(limit, int):
        return count > limit
    return count * 100 > Fraction(limit.removesuffix("%")) * total


@dataclass(frozen=True)
class Check:
    name: str
    type: str
    params: dict
    find: Callable
    options: dict

    def faults_by_group(self, rows):
        if "where" in self.options:
            rows = [row for row in rows if row.day != 2]
        return [self.find(group) for group in grouped(rows, self._group_of)]

    def _group_of(self, row):
        return row.venue if "by" in self.options else None

    def faults(self, rows):
        return [fault for faults, _ in self.faults_by_group(rows) for fault in faults]

    def blocks(self, rows, waived=frozenset()):
        """Returns whether it fails as CRITICAL, without the violations within the waived rows."""
        tolerance = self.options.get("tolerance", 0)
        return self.options.get("severity") != "WARNING" and any(
            is_above(sum(self._violations(fault, waived) for fault in faults), judged, tolerance)
            for faults, judged in self.faults_by_group(rows)
        )

    def _violations(self, fault, waived):
        outside = [row for row in fault if row not in waived]
        if self.type == "unique_key":  # One row of a key is no violation.
            return min(len(outside), len(fault) - 1)
        return min(len(outside), 1)


VALID_VALUES = Check(
    "valid_values", "valid_values", {}, each_row(lambda row: row.close == UNREADABLE, bool), {}
)


def random_check(random, name):
    kind, params, find = RULES[name]
    tolerances = [1] if kind == "query" else [1, 2, "20%", "25%"]
    chances = [
        ("severity", "WARNING", 0.1),
        ("tolerance", random.choice(tolerances), 0.25),
        ("where", "day <> 2", 0.2),
        ("by", ["venue"], 0 if kind == "query" else 0.3),
    ]
    options = {option: value for option, value, chance in chances if random.random() < chance}
    return Check(name, kind, params, find, options)


class Waiver(NamedTuple):
    check: str
    where: str | None
    rows: frozenset  # of which `where` is true


def random_waivers(random, check, rows):
    """Most conditions just cover the check's faults, or just miss one row of them."""
    bad = sorted({row for fault in check.faults(rows) for row in fault})
    kind = random.choice(["all", "all", "all but one", "in two", "fixed", "fixed", "whole"])
    if kind == "whole" and check is not VALID_VALUES:
        return [Waiver(check.name, None, frozenset(rows))]
    if kind == "fixed" or not bad:
        chosen = random.sample(list(CONDITIONS), random.randint(1, 2))
        return [Waiver(check.name, sql, frozenset(filter(CONDITIONS[sql], rows))) for sql in chosen]
    random.shuffle(bad)
    parts = {"all but one": [bad[1:]], "in two": [bad[::2], bad[1::2]]}.get(kind, [bad])
    return [
        Waiver(check.name, f"id IN ({', '.join(str(row.id) for row in part)})", frozenset(part))
        for part in parts
        if part
    ]


class Outcome(NamedTuple):
    state: str  # of the run that `Gate.run` returns
    published: list[Row] | None
    held: list[Row]


@dataclass(frozen=True)
class Case:
    rows: list[Row]
    checks: list[Check]
    fewest_rows: int  # a rule that names no rows
    hold_rows: int | str | None = None
    waivers: tuple[Waiver, ...] = ()

    @property
    def suite(self):
        listed = [rule(one.type, one.name, one.options, **one.params) for one in self.checks]
        return suite(*listed, rule("row_count", min=self.fewest_rows), columns={"close": "number"})

    def failing(self, rows):
        """Returns the checks that name rows and fail as CRITICAL, whatever is waived."""
        return [check for check in [*self.checks, VALID_VALUES] if check.blocks(rows)]

    def critical_failures(self, rows):
        too_few = ["row_count"] if len(rows) < self.fewest_rows else []
        return {*too_few, *(check.name for check in self.failing(rows))}

    def waived_rows(self, check):
        return {row for one in self.waivers if one.check == check.name for row in one.rows}

    def blocking(self, rows):
        return [one for one in self.failing(rows) if one.blocks(rows, self.waived_rows(one))]

    def state_of(self, rows):
        if self.blocking(rows) or len(rows) < self.fewest_rows:
            return "quarantined"
        return "approved" if self.failing(rows) else "released"

    def outcome(self):
        if (state := self.state_of(self.rows)) != "quarantined":
            return Outcome(state, self.rows, [])
        bad = {
            row
            for check in self.blocking(self.rows)
            for fault in check.faults(self.rows)
            if not set(fault) <= self.waived_rows(check)
            for row in fault
        }
        others = [row for row in self.rows if row not in bad]
        may_hold = self.hold_rows and not is_above(len(bad), len(self.rows), self.hold_rows)
        if may_hold and (state := self.state_of(others)) != "quarantined":
            return Outcome(state, others, [row for row in self.rows if row in bad])
        return Outcome("quarantined", None, [])


def random_case(random, holds, waives):
    """Nine in ten cases fail a check that names rows."""
    must_fail = random.random() < 0.9
    while True:
        rows = random_rows(random)
        names = random.sample([*RULES, "unique"], random.randint(1, 3))
        checks = [random_check(random, name) for name in dict.fromkeys(names)]
        case = Case(rows, checks, random.choice([1] * 18 + [len(rows) - 1, len(rows) + 1]))
        if set(case.critical_failures(rows)) - {"row_count", "valid_values"} or not must_fail:
            break
    if holds:
        case = replace(case, hold_rows=random.choice([2, "25%", "50%", 8, 12, "90%", "90%"]))
    if waives:
        chosen = [check for check in case.failing(rows) if random.random() < 0.85]
        # The waiver of one check must do nothing for another.
        chosen = chosen or [random.choice(checks)]
        if holds and len(chosen) > 1:
            chosen.remove(random.choice(chosen))
        waivers = [one for check in chosen for one in random_waivers(random, check, rows)]
        case = replace(case, waivers=tuple(waivers))
    return case
