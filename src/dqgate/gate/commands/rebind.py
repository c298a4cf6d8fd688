"""`dqgate rebind`: tells a store where a dataset's target is."""

from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import update

from dqgate.errors import Blocked, UsageError
from dqgate.gate.context import GateContext, log
from dqgate.gate.evidence.files import Evidence
from dqgate.gate.ledger.records import Record, find_runs, within
from dqgate.gate.ledger.tables import partitions, runs
from dqgate.gate.partition import PartitionKey
from dqgate.gate.publish.folder import Folder
from dqgate.gate.publish.manifest import files_of
from dqgate.gate.publish.targets import require_apart, require_unclaimed
from dqgate.storage.location import Location
from dqgate.storage.store import Storage
from dqgate.suite.resolve import PROJECT_FILE
from dqgate.wording import counted, some


@dataclass(frozen=True)
class Rebound:
    """What `rebind` found in the target."""

    dataset_id: str
    target: str
    matching: list[str]  # the folders that hold what the ledger says
    differing: list[str]  # those that do not


def rebind(
    site: GateContext, dataset: str, target: Storage, force: bool, republish: bool
) -> Rebound:
    bindings = site.bindings
    keys = bindings.keys_of(dataset) if site.ledger.exists() else []
    if not keys:
        raise UsageError(f"the store {site.store} has no publish target for {dataset}")
    site.prepare()
    require_apart(site.store, target)
    with site.ledger.reading() as connection:
        require_unclaimed(connection, site.store, target, dataset)

    key = _meant(site, dataset, keys, target)
    with site.ledger.reading() as connection:
        its_runs = find_runs(connection, runs.c.dataset == dataset, runs.c.target == key)
    if target.uri != bindings.last_seen(dataset, key).uri:
        _require_no_inputs(site, target, its_runs)
    published = bindings.published_in(dataset, key)
    differing = [partition for partition in published if not _matches(site, target, partition)]
    if differing and not (force or republish):
        raise UsageError(
            f"{target} does not hold what the ledger says for "
            f"{counted(len(differing), 'partition')} of {len(published):,}: "
            f"{some([partition.folder for partition in differing])}. Either this is not the "
            "target, or it has changed since this store last saw it. To bind it anyway, add "
            "--force; to also publish the missing files again, add --republish"
        )
    former = bindings.last_seen(dataset, key)
    if target.local:
        with target.trouble("write to"):
            target.local.mkdir(parents=True, exist_ok=True)
    bindings.bind(dataset, key, target)
    if former.uri != target.uri and (not former.local or former.local.exists()):
        log.warning("this store no longer updates or withdraws the files in %s", former)
    if (named := site.named_target(dataset)) and named.uri != target.uri:
        log.warning("%s still names %s; change its publish_to", PROJECT_FILE, named)
    for partition in dict.fromkeys(run.partition for run in its_runs if run.state == "revoked"):
        site.publisher.withdraw_again(partition)
    if republish:
        _republish(site, target, differing)
    site.repair(dataset)
    differing = [partition for partition in differing if not _matches(site, target, partition)]
    matching = [partition.folder for partition in published if partition not in differing]
    return Rebound(dataset, str(target), matching, [partition.folder for partition in differing])


def _require_no_inputs(site: GateContext, target: Storage, its_runs: list[Record]) -> None:
    """Refuses a folder of inputs. They equal the published files, but are not ours to delete."""
    root = Location.of(str(target))
    for run in its_runs:
        with suppress(Blocked):  # without its evidence, none of its files is known or deleted
            for origin in map(Location.of, Evidence(site.store, run).origins()):
                path = origin.resolved()
                if path.is_relative_to(root) and (not target.local or path.path.exists()):
                    raise UsageError(
                        f"{target} holds the input of run {run.gate_id}, so it cannot be the target"
                    )


def _meant(site: GateContext, dataset: str, keys: list[str], target: Storage) -> str:
    """Returns which of the dataset's targets is meant, where it has had several."""
    bindings = site.bindings
    if len(keys) == 1:
        return keys[0]
    # Those that the ledger already places there come last, since binding them changes least.
    for key in sorted(keys, key=lambda key: key == site.store.key_for(target)):
        was_there = bindings.last_seen(dataset, key).uri == target.uri
        if was_there or any(_matches(site, target, p) for p in bindings.published_in(dataset, key)):
            return key
    known = some([bindings.last_seen(dataset, key) for key in keys])
    raise UsageError(f"{dataset} was published to {known}, and {target} matches none of them")


def _matches(site: GateContext, target: Storage, partition: PartitionKey) -> bool:
    found, manifest = site.bindings.manifest_of(partition)
    assert found
    folder = Folder(target, partition)
    if found.stale or not found.current:  # it was being changed, so any of its files will do
        return bool(folder.matching(manifest.all_files()))
    return all(folder.has(file) for file in files_of(site.store, found.current))


def _republish(site: GateContext, target: Storage, differing: list[PartitionKey]) -> None:
    for partition in differing:
        try:
            site.publisher.require_no_foreign_data(target, partition)
        except UsageError as error:
            log.warning("%s", error)
            continue
        with site.ledger.writing() as connection:
            own = within(partitions, partition)
            connection.execute(update(partitions).where(own).values(stale=True))
