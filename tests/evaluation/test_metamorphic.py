"""Changes to a batch or a suite that must leave the counts alone, tried on the hardest values."""

import itertools
import json
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

import dqgate
from executors import check_with_both
from support import DUCKDB_1, THOROUGH, counts, rule, suite, write

EXAMPLES = settings(max_examples=60 if THOROUGH else 8)
ZONE = "Europe/Berlin"
FIRST_TWO_OCLOCK = int(datetime(2025, 10, 26, tzinfo=UTC).timestamp()) * 10**9
HOUR = 3600 * 10**9
TICK = 1000 if DUCKDB_1 else 1  # DuckDB 1.x has no nanoseconds with a zone
STEPS = (-TICK, 0, TICK, 999 * TICK, 1000 * TICK, HOUR, HOUR + TICK)
BLANKS = ["", " ", "\u00a0", "\u3000", "\u2003\t"]

# Each list has neighbours that a double, a microsecond or a local clock would merge.
VALUES = {
    "id": [-(2**63), 1 - 2**63, 0, 2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1],
    "amount": [
        *map(Decimal, ["-0.4", "0.1", "0.30000000000000004", "0.3", "16777217.5"]),
        Decimal("1234567890123456.75"),
        Decimal("0.123456789012345678901234567"),
    ],
    "at": [FIRST_TWO_OCLOCK + step for step in STEPS],
    "name": ["a", "A", "a ", "\u00a0a", "é", "e\u0301", "NA"],
}
DECLARED = {"id": "integer", "amount": "number", "at": "timestamp", "name": "text", "v": "integer"}
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "amount": pa.float64(),
        "at": pa.timestamp("ns", "UTC"),
        "name": pa.string(),
        "v": pa.int64(),
    }
)
FORMATS = ["csv", "semicolons", "jsonl", "parquet"]
GUARDS = ("readable", "valid_values", "all_checks_ran")
_serial = itertools.count()

columns = st.sampled_from(sorted(VALUES))
rows = st.fixed_dictionaries(
    {name: st.sampled_from([*values, None]) for name, values in VALUES.items()}
    | {"name": st.sampled_from([*VALUES["name"], *BLANKS, None]), "v": st.sampled_from([-1, 1])}
)
batches = st.lists(rows, min_size=6, max_size=16)


def as_text(column, value, local=False):
    if column != "at":
        return str(value)
    seconds, nanoseconds = divmod(value, 10**9)
    moment = datetime.fromtimestamp(0, UTC) + timedelta(seconds=seconds)
    written = moment.astimezone(ZoneInfo(ZONE) if local else UTC).isoformat()
    return f"{written[:19]}.{nanoseconds:09}{written[19:]}"


def cell(column, value, form):
    if value is None:
        return "null" if form == "jsonl" else ""
    text = as_text(column, value, local=form == "semicolons")
    if form == "jsonl":
        return json.dumps(text) if column in ("at", "name") else text
    return text.replace(".", ",") if (form, column) == ("semicolons", "amount") else text


def save(batch, form):
    """Writes a file without any help from dqgate."""
    path = f"file{next(_serial)}.{'csv' if form == 'semicolons' else form}"
    if form == "parquet":
        doubles = [row | {"amount": row["amount"] and float(row["amount"])} for row in batch]
        pq.write_table(pa.Table.from_pylist(doubles, SCHEMA), path, row_group_size=3)
        return Path(path)
    cells = [{name: cell(name, row[name], form) for name in DECLARED} for row in batch]
    if form == "jsonl":
        lines = [f"{{{', '.join(f'{json.dumps(k)}: {v}' for k, v in c.items())}}}" for c in cells]
    else:
        separator = ";" if form == "semicolons" else ","
        lines = [separator.join(DECLARED), *(separator.join(c.values()) for c in cells)]
    return write(path, "\n".join(lines) + "\n")


def meaning(column, value):
    """The value as the manual defines it: a number is the nearest double, a blank is missing."""
    if value is None or (column == "name" and not value.strip()):
        return None
    return float(value) if column == "amount" else value


class Rule(NamedTuple):
    check: dict
    column: str
    holds: object  # given a value, whether it passes; None for a key

    def expected(self, batch):
        """Violations and evaluated rows, in plain Python."""
        values = [meaning(self.column, row[self.column]) for row in batch]
        if self.holds is None:
            by = self.check.get("by")
            groups = [by and meaning(by, row[by]) for row in batch]
            return len(batch) - len(set(zip(groups, values, strict=True))), len(batch)
        if self.check["type"] != "not_null":
            values = [value for value in values if value is not None]
        return sum(not self.holds(value) for value in values), len(values)


@st.composite
def rules(draw, known):
    """`known` holds the rows of the ref."""
    kind = draw(st.sampled_from(["min", "below", "unique_key", "reference", "allowed", "not_null"]))
    options = draw(st.just({}) | columns.map(lambda name: {"by": name}))
    column = draw(st.sampled_from(["id", "amount", "at"]) if kind in ("min", "below") else columns)
    value = draw(st.sampled_from(VALUES[column]))
    limit, written = meaning(column, value), as_text(column, value)
    there = {meaning(column, row[column]) for row in known}
    kind, params, holds = {
        "min": ("range", {"column": column, "min": written}, lambda v: v >= limit),
        "below": ("range", {"column": column, "below": written}, lambda v: v < limit),
        "unique_key": ("unique_key", {"key": column}, None),
        "reference": ("reference", {"column": column, "to": "known"}, lambda v: v in there),
        "allowed": (
            "allowed_values",
            {"column": column, "values": [written]},
            lambda v: v == limit,
        ),
        "not_null": ("not_null", {"column": column}, lambda v: v is not None),
    }[kind]
    return Rule(rule(kind, options=options, **params), column, holds)


class Case(NamedTuple):
    batch: list
    rules: list
    known: list
    known_format: str

    def report(self, data, checks):
        named = [check | {"name": f"c{number}"} for number, check in enumerate(checks)]
        given = suite(*named, columns=DECLARED, timezone=ZONE)
        return check_with_both(data, given, ref={"known": save(self.known, self.known_format)})

    def counts(self, data):
        """From dqgate: each rule's counts, and by each column the counts of `v` and its groups."""
        # The violations of `v` are certain, so every grouping has to find all of them.
        grouped = [rule("range", options={"by": name}, column="v", min=0) for name in VALUES]
        report = self.report(data, [*(one.check for one in self.rules), *grouped])
        assert {check.type for check in report.failures}.isdisjoint(GUARDS), str(report)
        found = [(0, 0) if c.outcome == "skipped" else counts(c) for c in report.checks]
        groups = [check.details["groups_total"] for check in report.checks[-len(VALUES) :]]
        return found[: -len(VALUES)], found[-len(VALUES) :], groups

    def expected(self):
        negative = sum(row["v"] < 0 for row in self.batch), len(self.batch)
        groups = [len({meaning(name, row[name]) for row in self.batch}) for name in VALUES]
        return [one.expected(self.batch) for one in self.rules], [negative] * len(VALUES), groups


@st.composite
def cases(draw):
    known = draw(st.lists(rows, min_size=2, max_size=4))
    chosen = draw(st.lists(rules(known), min_size=5, max_size=8))
    return Case(draw(batches), chosen, known, draw(st.sampled_from(FORMATS)))


@EXAMPLES
@given(cases(), st.data())
def test_splitting_reordering_and_changing_the_format_change_no_count(case, data):
    assert case.counts(save(case.batch, data.draw(st.sampled_from(FORMATS)))) == case.expected()
    shuffled = data.draw(st.permutations(case.batch))
    cuts = sorted(data.draw(st.sets(st.integers(1, len(shuffled) - 1), min_size=1, max_size=3)))
    files = [
        save(shuffled[start:end], data.draw(st.sampled_from(FORMATS)))
        for start, end in itertools.pairwise([0, *cuts, len(shuffled)])
    ]
    assert case.counts(files) == case.expected()


@EXAMPLES
@given(cases(), rows, st.data())
def test_a_row_that_breaks_a_rule_raises_its_count_wherever_it_is_added(case, row, data):
    form = data.draw(st.sampled_from(FORMATS))
    before, grouped_before, _ = case.counts(save(case.batch, form))
    row = data.draw(st.sampled_from([row, case.batch[0]])) | {"v": -1}
    position = data.draw(st.none() | st.integers(0, len(case.batch)))
    if position is None:
        longer = [save(case.batch, form), save([row], data.draw(st.sampled_from(FORMATS)))]
    else:
        longer = save([*case.batch[:position], row, *case.batch[position:]], form)
    after, grouped_after, _ = case.counts(longer)
    for one, old, new in zip(case.rules, before, after, strict=True):
        breaks = one.expected([*case.batch, row])[0] - one.expected(case.batch)[0]
        assert new[0] == old[0] + breaks, one.check
    assert [found[0] for found in grouped_after] == [found[0] + 1 for found in grouped_before]


OTHER_CHECKS = [
    rule("condition", sql="id * 1.5 > amount"),
    rule("condition", sql="CAST(\"at\" AS DATE) > DATE '2020-01-01'"),
    rule("pattern", column="id", regex=r"\d+"),
    rule("metric", sql="max(amount)", max=1),
    rule("query", sql="SELECT * FROM data JOIN known USING (id) WHERE data.name < known.name"),
]


@EXAMPLES
@given(cases(), st.sampled_from(FORMATS), st.data())
def test_adding_a_check_changes_no_other_count(case, form, data):
    path, checks = save(case.batch, form), [one.check for one in case.rules]
    checks += data.draw(st.permutations(OTHER_CHECKS))
    few, many = case.report(path, checks[:2]), case.report(path, checks)
    for name in ("c0", "c1"):
        assert few[name].outcome == many[name].outcome != "error"
        for count in ("violations", "evaluated"):
            assert few[name].details.get(count) == many[name].details.get(count)


DECIMALS = [
    *map(Decimal, ["-0.4", "0", "9999999999999999.98", "9999999999999999.99"]),
    *map(Decimal, ["0.1000000000", "0.1000000001", "1234567890123456789012345678"]),
]


@EXAMPLES
@given(
    st.lists(st.lists(st.sampled_from(DECIMALS), min_size=1, max_size=4), min_size=1, max_size=3),
    st.sampled_from(DECIMALS),
)
def test_long_decimals_keep_their_digits_across_files_of_other_scales(files, bound):
    def saved(values):  # pyarrow gives each file the narrowest type that holds its values
        pq.write_table(pa.table({"amount": values}), path := f"file{next(_serial)}.parquet")
        return path

    checks = suite(
        rule("range", options={"by": "amount"}, column="amount", above=str(bound)),
        rule("unique_key", key="amount"),
        rule("reference", column="amount", to="known"),
        columns={"amount": "number"},
    )
    report = dqgate.check(list(map(saved, files)), checks, ref={"known": saved([bound])})
    values = [value for file in files for value in file]
    assert [counts(check)[0] for check in report.checks] == [
        sum(value <= bound for value in values),
        len(values) - len(set(values)),
        sum(value != bound for value in values),
    ]
    assert report["range"].details["groups_total"] == len(set(values))
