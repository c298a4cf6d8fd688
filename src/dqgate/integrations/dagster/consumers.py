"""`require`: stops an asset unless the data that it reads is released."""

from typing import Any

from dqgate.gate.service import GateService
from dqgate.integrations.dagster.partitions import AsOf, Partitioning
from dqgate.integrations.dagster.running import working_in
from dqgate.integrations.project_folder import PathLike
from dqgate.integrations.released import released_contracts


def require(
    context: Any,
    dataset: str,
    *,
    as_of: AsOf | None = None,
    part: str | None = None,
    strict: bool = False,
    project: PathLike | None = None,
    store: PathLike | None = None,
    ledger: str | None = None,
) -> list[dict[str, Any]]:
    """Fails the asset unless all partitions of `dataset` that its own covers are released.

    It returns their contracts, oldest first, each with `data_uri`. `context` is the asset's.
    With `strict`, stale data fails it too.
    """
    with working_in(project):
        gate = GateService(store, ledger)
        partitioning = Partitioning(context.assets_def.partitions_def, dataset, as_of, part)
        wanted = partitioning.to_read(context, gate.context)
        return released_contracts(gate, dataset, wanted, strict, context.log)
