"""Against a real OpenMetadata, on request. It changes the table that it is given."""

import os
from datetime import UTC, datetime
from urllib.parse import quote

import httpx
import pytest

from gating import project, run
from support import rule, suite

URL, TOKEN, TABLE = (os.environ.get(f"LIVE_CATALOG_{name}") for name in ("URL", "TOKEN", "TABLE"))


@pytest.mark.slow
@pytest.mark.skipif(not (URL and TOKEN and TABLE), reason="set LIVE_CATALOG_URL, _TOKEN, _TABLE")
def test_a_failure_its_approval_and_a_passing_rerun():
    def get(path, **query):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        reply = httpx.get(f"{URL.rstrip('/')}/api/v1/{path}", params=query, headers=headers)
        return reply.raise_for_status().json()

    def shown():
        assert gate.sync_catalog()[1] == []
        table = get(f"tables/name/{quote(TABLE, safe='')}", fields="tags,extension")
        ours = [tag["tagFQN"] for tag in table["tags"] if tag["tagFQN"].startswith("DQ.")]
        states = get(
            "dataQuality/testCases/testCaseIncidentStatus",
            testCaseFQN=f"{TABLE}.dqgate_{dataset}__close_positive",
            latest="true",
            startTs=0,
            endTs=2**42,
        )
        incident = states["data"][0]["testCaseResolutionStatusType"]
        return table["extension"]["dq_status"], ours, incident

    now = datetime.now(UTC)
    dataset = f"live{now:%Y%m%d%H%M%S}"
    gate = project(
        catalog={"url": URL, "token": "${LIVE_CATALOG_TOKEN}"},
        datasets={dataset: {"catalog_entity": TABLE}},
    )
    gate.setup_catalog()
    same = {"as_of": now.date(), "dataset": dataset, "checks": suite(rule("close_positive"))}
    failed = run(gate, -1, **same)
    assert shown() == ("FAIL", ["DQ.FAIL"], "New")
    gate.approve(failed.gate_id, "A test of dqgate")
    assert shown() == ("FAIL", ["DQ.FAIL"], "Resolved")
    run(gate, 1, **same)
    assert shown() == ("PASS", [], "Resolved")
