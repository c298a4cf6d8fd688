"""`quality_checks`: the blocking asset checks that run the gate on an asset."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dagster import AssetCheckSpec, AssetIn, AssetsDefinition, Failure, multi_asset_check

from dqgate.errors import UsageError
from dqgate.evaluation.run_options import RunOptions
from dqgate.gate.context import GateContext
from dqgate.gate.layout import needs_a_part
from dqgate.gate.partition import dataset_id
from dqgate.gate.pipeline.batches import paths_in
from dqgate.gate.pipeline.results import RunResult, Runs
from dqgate.gate.pipeline.running import run_selected
from dqgate.gate.pipeline.selection import Selection
from dqgate.gate.runs.past_batches import names_the_part, require_own_data_for_each
from dqgate.gate.runs.request import RunArguments
from dqgate.gate.service import GateService
from dqgate.gate.settings.options import with_dataset_data
from dqgate.gate.settings.project import Project
from dqgate.gate.views.recorded import Run
from dqgate.integrations.dagster.holding import may_store_value, refuse_to_pass_held_rows
from dqgate.integrations.dagster.partitions import AsOf, Partitioning
from dqgate.integrations.dagster.results import (
    RELEASED,
    check_results,
    dagster_name,
    released_result,
)
from dqgate.integrations.dagster.running import working_in
from dqgate.integrations.holding import may_hold_rows, note_on_held_rows
from dqgate.integrations.keywords import require_known
from dqgate.integrations.project_folder import PathLike, inside
from dqgate.integrations.released import Wanted
from dqgate.integrations.run_time import periods_of
from dqgate.suite.model import Suite, SuiteLike

_OWN_KEYWORDS = ("project", "store", "ledger", "op_options")
_RELEASED_DESCRIPTION = (
    "The gate has released this data, or a person or a waiver has approved it. "
    "It also covers the guards."
)


def quality_checks(
    asset: Any,
    *,
    dataset: str | None = None,
    suite: SuiteLike | None = None,
    data: Any = None,
    as_of: AsOf | None = None,
    part: str | None = None,
    project: PathLike | None = None,
    store: PathLike | None = None,
    ledger: str | None = None,
    op_options: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Any:
    """Returns a blocking asset check for each check of the suite, and one for the gate's decision.

    They check `data`, or the dataset's `data` in `dqgate.yaml`, or else the asset's value.
    `op_options` go to Dagster's `multi_asset_check`. Other keywords are those of `Gate.run`.
    `hold_rows` is refused for an asset with a value, which would still have the held rows.
    """
    require_known("quality_checks", keywords, _OWN_KEYWORDS)
    if keywords.keys() & {"tag", "all"}:
        raise UsageError("the checks of an asset are of one dataset, so leave out tag and all")
    spec = _spec_of(asset)
    dataset = dataset_id(".".join(spec.key.path) if dataset is None else dataset)
    with inside(project):
        settings = Project.find()
        loaded = Suite.load(settings.suite_of(dataset) if suite is None else suite)
    variables = {**settings.dataset(dataset).vars, **(keywords.get("var") or {})}
    takes_value = data is None and not settings.dataset(dataset).data
    common = {"asset": spec.key, "blocking": True, "partitions_def": spec.partitions_def}
    specs = {
        check.name: AssetCheckSpec(
            dagster_name(check.name), description=check.description or check.type, **common
        )
        for check in loaded.with_vars(variables).checks
        if check.enabled
    }
    released = AssetCheckSpec(RELEASED, description=_RELEASED_DESCRIPTION, **common)
    step = _GateStep(
        key=spec.key,
        has_value=takes_value or may_store_value(asset, spec.key),
        partitioning=Partitioning(spec.partitions_def, dataset, as_of, part),
        specs=specs,
        suite=suite,
        project=None if project is None else os.path.abspath(project),
        store=store,
        ledger=ledger,
        keywords=keywords,
    )

    # Dagster reads a step's inputs from its signature, and refuses `Any` as the context's type.
    def of_the_data(context):  # type: ignore[no-untyped-def]
        yield from step.results(context, data)

    def of_the_value(context, value):  # type: ignore[no-untyped-def]
        yield from step.results(context, value, is_value=True)

    # Without `can_subset`, no selection of checks can leave out the gate's decision.
    define = multi_asset_check(
        specs=[released, *specs.values()],
        can_subset=False,
        ins={"value": AssetIn(spec.key)} if takes_value else None,
        **{"name": f"{spec.key.to_python_identifier()}_dqgate", **(op_options or {})},
    )
    return define(of_the_value if takes_value else of_the_data)


def _spec_of(asset: Any) -> Any:
    """Returns what has the key and the partitions of one asset. Raises `UsageError`."""
    if isinstance(asset, AssetsDefinition):
        if len(asset.keys) != 1:
            raise UsageError("this defines several assets; give one, as assets.get_asset_spec(KEY)")
        return asset.get_asset_spec()
    if not (hasattr(asset, "key") and hasattr(asset, "partitions_def")):
        raise UsageError("give the asset itself or its AssetSpec, since a key has no partitions")
    return asset


@dataclass(frozen=True, kw_only=True)
class _GateStep:
    """The step that runs the gate for an asset."""

    key: Any  # the asset's
    has_value: bool  # whether an I/O manager may keep the asset's data
    partitioning: Partitioning
    specs: dict[str, Any]  # the asset checks, by their names in the suite
    suite: SuiteLike | None
    project: str | None
    store: PathLike | None
    ledger: str | None
    keywords: dict[str, Any]

    def results(self, context: Any, data: Any, is_value: bool = False) -> Iterator[Any]:
        """Yields the checks' results. A partition without a verdict fails the step instead."""
        with working_in(self.project):
            gate = GateService(self.store, self.ledger)
            found = self._run(gate, context, data, is_value)
            for run in found.runs:
                log = context.log.info if run.report.status == "PASS" else context.log.warning
                log(run.text())
                if note := note_on_held_rows(run):
                    context.log.warning(note)
            if len(found.runs) < len(found.results):
                found.raise_if_blocked()
            held = {
                run.gate_id: gate.show(run.held_gate_id) for run in found.runs if run.held_gate_id
            }
        yield from check_results(self.specs, found.runs, held)
        released = released_result(found.runs)
        if found.may_flow:
            yield released
            return
        # A result is also an output of the step, and some executors start an asset as soon as the
        # outputs exist. An evaluation is recorded all the same, and is no output.
        yield released.to_asset_check_evaluation(context.get_step_execution_context())
        raise Failure(released.description, allow_retries=False)

    def _run(self, gate: GateService, context: Any, data: Any, is_value: bool) -> Runs:
        dataset = self.partitioning.dataset
        if may_hold_rows(gate.context, dataset, self.keywords.get("hold_rows")):
            refuse_to_pass_held_rows(context, self.key, dataset, self.has_value)
        wanted = self.partitioning.to_check(context, gate.context)
        if is_value and data is None:
            raise UsageError(
                "the asset returned nothing. Return its data, or give the dataset `data` in "
                "dqgate.yaml"
            )
        if is_value and len(wanted) > 1:
            raise UsageError("an asset's value is checked for one partition, so run each alone")
        options, others = RunOptions.split(self.keywords)
        if len(wanted) > 1:
            _require_own_data(gate.context, dataset, wanted, data, options)
        others["run_id"] = others.get("run_id") or context.run.run_id
        selection = Selection.of(dataset)
        results: list[RunResult] = []
        for as_of, part in wanted:
            arguments = RunArguments(as_of=as_of, part=part, **others)
            made = run_selected(gate, selection, data, self.suite, arguments, options)
            results += [RunResult.of_run(made)] if isinstance(made, Run) else made.results
        return Runs(results)


def _require_own_data(
    context: GateContext, dataset: str, wanted: list[Wanted], data: Any, options: RunOptions
) -> None:
    """Raises `UsageError` where several partitions would be released on the same data."""
    data, options = with_dataset_data(context.project, dataset, data, options)
    paths = paths_in(data)
    if len({one.as_of for one in wanted}) > 1:
        require_own_data_for_each(paths, options, periods_of(context, dataset))
    parts = tuple(sorted({str(one.part) for one in wanted}))
    if len(parts) > 1 and not names_the_part(paths, options):
        raise needs_a_part(parts)
