"""What the Prefect server knows of a flow run."""

import re
import time

from prefect.client.orchestration import get_client
from prefect.client.schemas.filters import FlowRunFilter


def ask(method, *arguments, **keywords):
    with get_client(sync_client=True) as client:
        return getattr(client, method)(*arguments, **keywords)


def eventually(look, accept=bool):
    """Task states and events reach the server a moment late."""
    deadline = time.monotonic() + 30
    while not accept(found := look()):
        assert time.monotonic() < deadline, found
        time.sleep(0.2)
    return found


def task_runs(flow_run_id):
    return ask("read_task_runs", flow_run_filter=FlowRunFilter(id={"any_": [flow_run_id]}))


def assert_states(flow_run_id, expected):
    def states():
        runs = task_runs(flow_run_id)
        return {re.sub("-[0-9a-f]{3}$", "", run.name): run.state_name for run in runs}

    eventually(states, lambda found: found == expected)


def artifacts(flow_run_id):
    """Markdown only: Prefect also keeps a persisted result as an artifact."""
    mine = [found for found in ask("read_artifacts") if str(found.flow_run_id) == str(flow_run_id)]
    return sorted((found for found in mine if found.type == "markdown"), key=lambda a: a.created)


def events(flow_run_id, count):
    wanted = {
        "event": {"prefix": ["dqgate."]},
        "related": {"id": [f"prefect.flow-run.{flow_run_id}"]},
        "order": "ASC",
    }

    def look():
        return ask("request", "POST", "/events/filter", json={"filter": wanted}).json()["events"]

    return eventually(look, lambda found: len(found) == count)
