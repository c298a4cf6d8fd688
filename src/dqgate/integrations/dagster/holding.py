"""Refuses `hold_rows` where Dagster itself would hand the whole delivery to later assets."""

from typing import Any

from dagster import AssetsDefinition

from dqgate.integrations.holding import holding_refused

_READ_THE_REMAINDER = "read the data_uri that require() returns"


def may_store_value(asset: Any, key: Any) -> bool:
    """Returns whether an asset's definition lets it give an I/O manager a value for `key`."""
    if not (isinstance(asset, AssetsDefinition) and asset.is_executable):
        return False
    return any(
        not asset.node_def.output_def_named(name).dagster_type.is_nothing
        for name, stored in asset.keys_by_output_name.items()
        if stored == key
    )


def refuse_to_pass_held_rows(step: Any, key: Any, dataset: str, has_value: bool) -> None:
    """Raises `UsageError` where the asset has a value, or another asset loads it as an input.

    A check cannot change what an I/O manager has stored.
    """
    assets = _assets(step)
    # Checks that were given only a spec meet the asset's definition here.
    if has_value or any(may_store_value(asset, key) for asset in assets):
        raise holding_refused(
            dataset,
            f"the I/O manager keeps all that {key.to_user_string()} returns",
            "let the asset write the dataset's `data` and declare it `-> None`, and let later "
            f"assets {_READ_THE_REMAINDER}",
        )
    if loaders := sorted(asset.node_def.name for asset in assets if _loads(asset, key)):
        raise holding_refused(
            dataset,
            f"{loaders[0]} loads {key.to_user_string()} through an I/O manager",
            f"let {loaders[0]} name it in `deps`, and {_READ_THE_REMAINDER}",
        )


def _assets(step: Any) -> list[Any]:
    """Returns the assets of the code location, or those of the job where it runs without one."""
    try:
        graph = step.repository_def.asset_graph
    except Exception:  # Dagster has no public error for a job that is in no code location.
        graph = step.job_def.asset_layer.asset_graph
    return [asset for asset in graph.assets_defs if asset.is_executable and asset.keys]


def _loads(asset: Any, key: Any) -> bool:
    return any(
        not asset.node_def.input_def_named(name).dagster_type.is_nothing
        for name, loaded in asset.keys_by_input_name.items()
        if loaded == key and key not in asset.keys
    )
