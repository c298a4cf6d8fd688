"""`ReleaseSensor`: lets a consumer's DAG wait until a partition may be read."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from airflow.sdk import BaseSensorOperator, PokeReturnValue

import dqgate
from dqgate.errors import Blocked
from dqgate.integrations.airflow.defaults import KnowsDefaults
from dqgate.integrations.airflow.running import PathLike, date_of, working_in

_SKIPPING = ("soft_fail", "never_fail")


class ReleaseSensor(KnowsDefaults, BaseSensorOperator):
    """Waits until a partition is released or approved. Returns its contract, with `data_uri`."""

    template_fields: Sequence[str] = ("dataset", "as_of", "part", "project", "store")

    def __init__(
        self,
        *,
        dataset: str,
        as_of: date | str | None = None,
        part: str | None = None,
        project: PathLike | None = None,
        store: PathLike | None = None,
        ledger: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.dataset = dataset
        self.as_of = as_of
        self.part = part
        self.project = project
        self.store = store
        self.ledger = ledger
        names = ("dataset", "as_of", "part", "project", "store", "ledger", *_SKIPPING)
        self._sort_out_defaults(kwargs.get("default_args") or {}, names)

    def execute(self, context: Any) -> Any:
        # These rules run past a skipped task, so a default for other sensors must not skip this.
        rules = [task.trigger_rule for task in self.get_flat_relatives(upstream=False)]
        if "none_failed" in rules or "none_failed_min_one_success" in rules:
            for name in self.inherited.intersection(_SKIPPING):
                setattr(self, name, False)
        return super().execute(context)

    def poke(self, context: Any) -> Any:
        with working_in(self._project_folder(self.project)):
            gate = dqgate.Gate(self.store, self.ledger)
            as_of = date_of(self.as_of, context)
            try:
                run = gate.verify(dataset=self.dataset, as_of=as_of, part=self.part)
                uri = gate.require(self.dataset, as_of, part=self.part)
                # Without this, the URI could be that of a run that came in between.
                gate.verify(run.contract)
            except Blocked as blocked:
                self.log.info("Waiting: %s", blocked)
                return False
        return PokeReturnValue(True, run.to_dict() | {"data_uri": uri})
