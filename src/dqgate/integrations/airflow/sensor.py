"""`ReleaseSensor`: lets a consumer's DAG wait until a partition may be read."""

from collections.abc import Sequence
from datetime import date
from typing import Any

from airflow.sdk import BaseSensorOperator, PokeReturnValue

from dqgate.errors import Blocked
from dqgate.integrations.airflow.defaults import KnowsDefaults
from dqgate.integrations.airflow.running import PathLike, working_in

_SKIPPING = ("soft_fail", "never_fail")


class ReleaseSensor(KnowsDefaults, BaseSensorOperator):
    """Waits until a partition is released or approved. Returns its contract, with `data_uri`.

    In a DAG run that asset events have started, it waits for the partitions that they name. There,
    and for several periods or parts, the contracts are under `runs`.
    """

    template_fields: Sequence[str] = ("dataset", "as_of", "part", "project", "store")

    def __init__(
        self,
        *,
        dataset: str,
        as_of: date | str | None = None,
        part: str | None = None,
        strict: bool = False,
        project: PathLike | None = None,
        store: PathLike | None = None,
        ledger: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.dataset = dataset
        self.as_of = as_of
        self.part = part
        self.strict = strict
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
        from dqgate.gate.service import GateService
        from dqgate.integrations.airflow.timing import is_for_events, wanted_by_run
        from dqgate.integrations.released import Wanted, released_contracts

        with working_in(self._project_folder(self.project)):
            gate = GateService(self.store, self.ledger)
            if self.as_of is None:
                wanted = wanted_by_run(context, gate.context, self.dataset, self.part, self.log)
            else:
                wanted = [Wanted(self.as_of, self.part)]
            try:
                contracts = released_contracts(gate, self.dataset, wanted, self.strict, self.log)
            except Blocked as blocked:
                self.log.info("Waiting: %s", blocked)
                return False
        result = dict(contracts[0]) if len(contracts) == 1 else {}
        if len(contracts) > 1 or is_for_events(context):
            result["runs"] = contracts
        return PokeReturnValue(True, result)
