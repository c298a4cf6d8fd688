"""What OpenMetadata will not take must never leave an old PASS on a table."""

import pytest

import dqgate
from gating import DAY, run

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("catalog")]
AFTER = "2026-02-13"


def test_two_stores_post_results_for_one_date(catalog, configure):
    first, second = configure(), dqgate.Gate("another_store")
    run(first, -1)
    run(first)
    run(second)
    run(second, -1, AFTER)
    assert second.sync_catalog() == (0, [])
    assert catalog.shown() == ("FAIL", ["DQ.FAIL"])
    assert catalog.statuses("close_positive") == ["Failed", "Success", "Success", "Failed"]


def test_a_failure_lands_after_another_stores_results_even_without_a_clash(catalog, configure):
    first = configure()
    for contract in ({}, {"row_count": 99}, {}):
        run(first, contract=contract)
    run(dqgate.Gate("another_store"), contract={"row_count": 99})
    assert catalog.statuses("matches_contract") == ["Failed", "Success", "Failed"]


def test_a_moved_result_whose_answer_was_lost_is_not_posted_again(catalog, configure):
    run(configure())
    second = dqgate.Gate("another_store")
    catalog.after = lambda method, _: (504, "") if method == "POST" else None
    run(second, -1)
    catalog.after = lambda *_: None
    assert second.sync_catalog() == (1, [])
    assert catalog.statuses("close_positive") == ["Success", "Failed"]


@pytest.mark.parametrize("old", ["1947-01-01", "1970-06-01", "1973-03-02"])
def test_a_date_that_is_too_early_has_no_results_and_holds_up_nothing(
    catalog, configure, caplog, old
):
    gate = configure()
    run(gate, as_of=old)
    assert catalog.shown() == ("PASS", []) and "no date before 1973-03-04" in caplog.text
    run(gate, -1)
    assert gate.sync_catalog() == (0, [])
    assert (catalog.shown()[0], catalog.statuses("close_positive")) == ("FAIL", ["Failed"])


@pytest.mark.parametrize("status", [400, 403, 500])
def test_the_newest_status_goes_past_a_refused_result(catalog, configure, status):
    gate = configure()
    catalog.before = lambda method, _: (status, {"message": "no"}) if method == "POST" else None
    run(gate)
    run(gate, 2)
    run(gate, -1)
    run(gate, as_of="2026-02-11")
    assert "4 queued" in gate.sync_catalog()[1][0]
    assert catalog.shown() == ("FAIL", ["DQ.FAIL"])

    seen = set()
    catalog.before = lambda *_: seen.add(catalog.shown()[0])
    assert (gate.sync_catalog(), seen) == ((4, []), {"FAIL"})
    assert catalog.statuses("close_positive") == ["Success", "Success", "Success", "Failed"]


def test_a_resolution_that_the_token_may_not_make_can_be_skipped(catalog, configure, caplog):
    gate = configure()
    catalog.before = lambda _, path: (403, {"message": "no"}) if "Incident" in path else None
    gate.reject(run(gate, -1, DAY).gate_id, "Wrong")
    assert "--skip-refused" in gate.sync_catalog()[1][0]
    assert gate.sync_catalog(skip_refused=True) == (1, [])
    assert "skipped the resolution close_positive" in caplog.text
    assert catalog.incident("close_positive") == ["New"]
