"""Pauses the flow until a quarantined run is decided.

`pause_flow_run` waits for Prefect alone, and for one task at a time. This also watches the ledger,
which has the last word: resuming the flow by other means releases nothing.
"""

import os
import time
import uuid
from typing import Any, Literal

import httpx
from prefect.client.orchestration import get_client
from prefect.input import RunInput, keyset_from_paused_state, read_flow_run_input
from prefect.runtime import flow_run
from prefect.states import Paused, Running
from pydantic import Field

from dqgate.errors import Blocked, RunError, UsageError
from dqgate.evaluation.path_templates import PathValues
from dqgate.gate.gate import Run
from dqgate.gate.service import GateService
from dqgate.integrations.prefect.announcing import announce, describe, warn

_FIRST_POLL_SECONDS = 0.25
_SLOWEST_POLL_SECONDS = 5.0
_GRACE_SECONDS = 120  # Prefect fails a flow whose pause times out, so the review ends first.


class ExceptionReview(RunInput):
    """The form that Prefect shows on Resume."""

    decision: Literal["approve", "reject"]
    reason: str = Field(pattern=r"\S", description="Why. It goes on the record.")
    by: str = Field(pattern=r"\S", description="Who decides.")
    new_baseline: bool = Field(False, description="On approval, compare later batches with this.")


class Review:
    """The wait for a decision on one quarantined run, for at most `seconds`."""

    def __init__(self, gate: GateService, run: Run, seconds: float) -> None:
        self.gate = gate
        self.run = run
        self.record = gate.context.ledger.run(run.gate_id)
        self.deadline = time.monotonic() + seconds
        self.flow_run_id = uuid.UUID(flow_run.id)
        self.pause: Any = None  # our own Paused state, until its form is answered
        self.has_form = False
        self.refusals: list[str] = []

    def wait_for_decision(self, data: Any) -> Run:
        """Returns the run as it was decided. Raises `Blocked` where nobody decided in time."""
        if self.record.unjudged:  # Nobody can approve it.
            return self.run
        with get_client(sync_client=True) as client:
            try:
                self._wait(client)
            finally:
                self._resume(client)
        if self.run.state == "quarantined":
            raise Blocked(f"the review ended without a decision\n{self.run}", self.run.report)
        announce(self.run)
        return self._verified(data) if self.run.may_flow else self.run

    def _wait(self, client: Any) -> None:
        interval = _FIRST_POLL_SECONDS
        while True:
            last = time.monotonic() >= self.deadline
            try:
                self._take_answer()
                self.run = self.gate.show(self.run.gate_id)
                if last or self.run.state != "quarantined" or not self._keep_paused(client):
                    return
            except (RunError, httpx.HTTPError) as error:  # A retry would run the gate again.
                warn(f"trouble during the review of run {self.run.gate_id}", error)
                if last:
                    return
            time.sleep(max(0, min(interval, self.deadline - time.monotonic())))
            interval = min(interval * 1.2, _SLOWEST_POLL_SECONDS)

    def _keep_paused(self, client: Any) -> bool:
        """Pauses the flow unless another gate has. Returns false if the flow has ended."""
        state = client.read_flow_run(self.flow_run_id).state
        if state.is_final() or state.is_cancelling():
            return False
        if state.is_running():
            if self._answer():  # The form was answered just now.
                return True
            seconds = int(self.deadline - time.monotonic()) + _GRACE_SECONDS
            message = f"{self.record.partition} awaits a decision on run {self.run.gate_id}"
            pause = Paused(timeout_seconds=seconds, pause_key=uuid.uuid4().hex, message=message)
            pause.state_details.run_input_keyset = keyset_from_paused_state(pause)
            self.pause = pause
            self.has_form = False
            state = client.set_flow_run_state(self.flow_run_id, pause).state
        if self._is_ours(state) and not self.has_form:
            form = ExceptionReview.with_initial_data(describe(self.run, *self.refusals[-1:]))
            form.save(self.pause.state_details.run_input_keyset, self.flow_run_id)
            self.has_form = True
        return True

    def _is_ours(self, state: Any) -> bool:
        if not (self.pause and state and state.is_paused()):
            return False
        return bool(state.state_details.pause_key == self.pause.state_details.pause_key)

    def _answer(self) -> Any:
        """Returns what was entered in the form of our own pause, if anything."""
        if not self.pause:
            return None
        keyset = self.pause.state_details.run_input_keyset
        return read_flow_run_input(keyset["response"], self.flow_run_id) if keyset else None

    def _take_answer(self) -> None:
        """Records the decision in the form, if that has been answered."""
        answer = self._answer()
        if not answer:
            return
        form = ExceptionReview(**answer)
        gate_id = self.run.gate_id
        try:
            if form.decision == "approve":
                self.gate.decide(gate_id, "approved", form.reason, form.by, form.new_baseline)
            else:
                self.gate.decide(gate_id, "rejected", form.reason, form.by)
        except UsageError as error:
            warn("the decision was refused", error)
            self.refusals.append(f"The last decision was refused: {error}")
        self.pause = None

    def _resume(self, client: Any) -> None:
        if self._is_ours(client.read_flow_run(self.flow_run_id).state):
            client.set_flow_run_state(self.flow_run_id, Running())

    def _verified(self, data: Any) -> Run:
        """Returns the approved run, once the release rule admits it.

        Hours may have passed, so files that consumers will read in place are hashed again.
        """
        partition = self.record.partition
        if data is None and self.record.has_files:
            data = self.gate.context.project.data_of(partition.dataset)
        data = PathValues(partition.day, partition.time, partition.part or None).fill(data)
        names = data if isinstance(data, list | tuple) else [data]
        are_paths = bool(names) and all(isinstance(name, str | os.PathLike) for name in names)
        is_read_in_place = are_paths and self.record.has_files and not self.record.target
        try:
            return self.gate.verify(self.run.contract, data=data if is_read_in_place else None)
        except (Blocked, RunError) as error:
            message = f"run {self.run.gate_id} is approved, but {error}"
            raise Blocked(message, self.run.report) from None
