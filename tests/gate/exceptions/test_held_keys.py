"""A held key is missing from `previous`, and is compared with its last published values."""

import json
from pathlib import Path

import pytest

import dqgate
from excepting import hold, in_the_lake, lines
from gating import project
from support import csv, rule, suite

WITHOUT_A = lines(A="gone")


@pytest.fixture
def local():
    return dqgate.Gate()


JUMP = rule(
    "change_from_previous",
    "jump",
    {"severity": "CRITICAL"},
    key="symbol",
    column="close",
    max_change="50%",
)


def test_a_bad_price_does_not_pass_on_its_second_day_or_its_third(local, cli):
    checks = suite(JUMP)
    hold(local, "2026-02-09", checks, A=10)
    for day in ("2026-02-10", "2026-02-11", "2026-02-12"):
        remainder = hold(local, day, checks, A=1000)
        assert in_the_lake(day) == WITHOUT_A
        local.prune("0s")
        assert cli("rows", remainder.gate_id).out.splitlines()[1] == "A,1000,jump,10"
    back = hold(local, "2026-02-13", checks, A=11, F=500)
    assert (back.report.status, back.report["jump"].details["new_keys"]) == ("PASS", 1)


def test_a_key_that_was_absent_and_not_held_is_new(local):
    checks = suite(JUMP)
    hold(local, "2026-02-09", checks)
    hold(local, "2026-02-10", checks, A=1000, B="gone")
    assert hold(local, "2026-02-11", checks, B=1000).report.status == "PASS"


@pytest.fixture
def listed():
    """The gate of a project whose dataset `run` delivers to."""
    settings = {"data": "in/{as_of}/eod.csv", "publish_to": "lake", "hold_rows": 2}
    Path("s.yaml").write_text(json.dumps(suite(JUMP, rule("close_positive"))))
    return project(datasets={"eod": settings | {"suite": "s.yaml"}})


def run(day, **closes):
    csv(" / ".join(lines(**closes)), f"in/2026-02-{day}/eod.csv")
    return dqgate.Gate().run(dataset="eod", as_of=f"2026-02-{day}")


@pytest.mark.parametrize("is_revoked", [True, False])
def test_a_value_that_was_replaced_since_releases_nothing(listed, cli, is_revoked):
    in_pence = run("09", A=100)
    run("10", A=-1)
    run("11", A=-1)
    if is_revoked:
        listed.revoke(in_pence.gate_id, "in pence")
    run("09", A=10)
    wrong = run("12", A=100)
    assert in_the_lake("2026-02-12") == WITHOUT_A
    assert "backfill --outdated" in listed.show(wrong.held_gate_id).report["jump"].message
    assert cli("rows", wrong.gate_id).out.splitlines()[1].startswith("A,100,jump")
    run("12", A=11)
    assert in_the_lake("2026-02-12") == WITHOUT_A

    cli("backfill", "--dataset", "eod", "--from", "2026-02-09", "--to", "2026-02-12", "--outdated")
    assert in_the_lake("2026-02-12") == lines(A=11)


def test_a_value_stays_in_use_when_the_rows_held_beside_it_are_approved(local):
    checks = suite(JUMP, rule("close_positive"))
    first = hold(local, "2026-02-09", checks, B=0)
    hold(local, "2026-02-10", checks, A=0)
    local.approve(first.held_gate_id, "true")
    hold(local, "2026-02-09", checks, B=0)
    assert hold(local, "2026-02-11", checks).report.status == "PASS"


def test_a_stale_price_stays_held_until_it_moves(local):
    stale = rule("unchanged", "stale", {"severity": "CRITICAL"}, key="symbol", columns=["close"])
    held = []
    for day in range(1, 8):
        others = dict.fromkeys("BCDE", day)
        run = hold(local, f"2026-02-0{day}", suite(stale), A=5 if day < 7 else 6, **others)
        held.append(run.rows_held or 0)
    assert held == [0, 0, 1, 1, 1, 1, 0]


@pytest.mark.parametrize("change", ["approved", "replaced", "late"])
def test_a_value_that_a_later_day_has_published_since_releases_nothing(listed, change):
    run("09", A=10)
    between = None if change == "late" else run("10", A=100)
    run("11", A=100)
    if change == "approved":
        listed.approve(between.held_gate_id, "a split")
    else:
        run("10", A=14)
    run("12", A=6)  # It is within 50% of 10, but not of 14 or of 100.
    assert in_the_lake("2026-02-12") == WITHOUT_A


@pytest.mark.parametrize("others", [{}, {"C": -1}])
def test_catching_up_publishes_no_rejected_row(listed, cli, others):
    first = run("09", A=10)
    listed.reject(run("10", A=100, **others).held_gate_id, "wrong")
    published = in_the_lake("2026-02-10")
    listed.revoke(first.gate_id, "Without it, nothing shows the jump")
    code = cli("backfill", "--dataset", "eod", "--outdated").code
    assert (code, in_the_lake("2026-02-10")) == (1, published)
    assert listed.verify(dataset="eod", as_of="2026-02-10").rows_held
