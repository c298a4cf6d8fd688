"""DuckDB reads a large file of JSON Lines just as Python would, or leaves it to Python."""

import json
from itertools import permutations
from pathlib import Path

import pytest

import dqgate
from dqgate.sources.formats.json import large_lines, reading
from mutating import chances, damaged
from support import failures, rule, suite, write

NUMBERS = [
    *("0", "-0", "5", "-17", "1.5", "1.50", "0.0", "-0.0", "100.0", "0.000001", "0.0000001"),
    *("1e3", "1E-2", "1234567890123456.78", "0.30000000000000004", "9007199254740993", "1" * 45),
]
STRINGS = ['"a"', '""', '" "', '"5"', r'"x\"v\": 7, y"', r'"\u00e9\/\n"', '"é: [1.50]"', r'"\\"']
KEYS = ["v", "w", "a b", "é", "x/y", "v.w", "(", "0"]


def value_text(chance, gap, depth):
    kind = chance.randrange(7 if depth else 4)
    if kind < 4:
        return chance.choice([NUMBERS, NUMBERS, STRINGS, ["true", "false", "null"]][kind])
    if kind == 4:
        items = (value_text(chance, gap, depth - 1) for _ in range(chance.randrange(3)))
        return f"[{f',{gap}'.join(items)}]"
    return record_text(chance, gap, depth - 1)


def record_text(chance, gap, depth, keys=None):
    keys = keys or [key for key in KEYS if chance.random() < 0.3]
    members = (f"{json.dumps(key)}:{gap}{value_text(chance, gap, depth)}" for key in keys)
    return "{" + f",{gap}".join(members) + "}"


@pytest.fixture
def both_ways(monkeypatch, cli):
    """Gives what each reader makes of a file, and whether DuckDB took it."""
    taken = []

    def load(*arguments):
        taken.append(large_lines.load_large_lines(*arguments))
        return taken[-1]

    monkeypatch.setattr(reading, "load_large_lines", load)
    monkeypatch.setattr(large_lines, "_LINES_AT_ONCE", 3)

    def read(use):
        results = []
        for smallest in (10**9, 0):
            monkeypatch.setattr(large_lines, "SMALLEST", smallest)
            results.append(use())
        return *results, bool(taken and taken[-1])

    return read


def test_both_readers_give_the_same_text(both_ways, cli):
    every_row = write("s.yaml", json.dumps(suite(rule("condition", sql="w IS NULL AND FALSE"))))
    for chance in chances(6):
        gap = chance.choice(["", " "])
        lines = [record_text(chance, gap, 2, KEYS[:3]) for _ in range(12)]
        file = write("d.jsonl", "\n".join(lines))

        def exported(file=file):
            cli("rows", file, "--suite", every_row, "--output", "bad.json")
            rows = json.loads(Path("bad.json").read_text())
            return rows, json.loads(cli("profile", file, "--json").out)

        of_python, of_duckdb, is_taken = both_ways(exported)
        assert is_taken and of_duckdb == of_python and len(of_python[0]) == 12, lines


@pytest.mark.parametrize("others", ["", ', "b": {"v": 1.50}'], ids=["one place", "two places"])
def test_a_number_in_a_record_is_as_it_is_written(both_ways, others):
    file = write("d.jsonl", "\n".join(f'{{"a": {{"v": {one}}}{others}}}' for one in NUMBERS))
    check = rule("allowed_values", column="a.v", values=NUMBERS)
    checks = suite(check, rule("unique_key", key="a.v"), columns={"a.v": "text"})
    assert both_ways(lambda: dqgate.check(file, checks).status) == ("PASS", "PASS", True)


@pytest.mark.parametrize(
    "line",
    [
        '{"id": 1, "id": 2}',
        '{"id": 1, "a": {"v": 1, "v": 2}}',
        '{"id": 1,}',
        '{"id": 1, "t": [1,]}',
        '{"id": 1, "t": [,1]}',
        '{"id": 1 "a": null}',
        '{"id": 01}',
        '{"id": 1}{"id": 2}',
        '{"ID": 1}',
        '{"error": "too many requests"}',
        '{"id": 1, "s": "\\ud800"}',
        '{"id": 1, "s": "\t"}',
        "[1]",
        "null",
        '{"id": 1, "a": {"v"',
    ],
)
def test_a_bad_line_far_down_is_refused_alike(both_ways, line):
    good = '{"id": 1, "a": {"v": 1}, "t": [1], "s": "x"}\n'
    file = write("d.jsonl", good * 9 + line + "\n" + good)
    checks = suite(rule("not_null", column="id"))
    of_python, of_duckdb, _ = both_ways(lambda: dqgate.check(file, checks)["readable"].message)
    assert of_duckdb == of_python != ""


@pytest.mark.parametrize(("keys", "is_taken"), [("abc", True), ("abcde", False)])
def test_keys_may_come_in_a_few_orders(both_ways, keys, is_taken):
    records = [dict.fromkeys(order, -1) for order in permutations(keys)]
    file = write("d.jsonl", "\n".join(map(json.dumps, records)))
    checks = suite(rule("range", column="a", min=0))
    found = both_ways(lambda: failures(dqgate.check(file, checks))["range"])
    assert found == (len(records), len(records), is_taken)


def test_a_position_in_a_list_is_no_key(both_ways):
    file = write("d.jsonl", '{"a": {"0": 1}}\n{"a": [5]}\n')
    checks = suite(rule("not_null", column="a.0"), columns={"a": "record"})
    found = both_ways(lambda: failures(dqgate.check(file, checks))["not_null"])
    assert found == (1, 1, True)


def test_damaged_lines_give_the_same_report(both_ways):
    lines = (f'{{"id": {n}, "a": {{"v": {n}.5, "t": ["x", "y"]}}}}' for n in range(8))
    whole = "\r\n".join(lines).encode()
    checks = suite(rule("range", column="a.v", min=2), rule("condition", sql="len(a.t) = 2"))
    for chance in chances(15):
        file = write("d.jsonl", damaged(whole, chance))
        of_python, of_duckdb, _ = both_ways(lambda: dqgate.check(file, checks).to_dict()["checks"])  # noqa: B023
        assert of_duckdb == of_python, file.read_bytes()
