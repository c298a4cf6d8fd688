"""What a batch is built on, and the guard `upstream_released`.

A batch is built on the runs that its contract states. Otherwise it is built on what the same
bytes were built on before, and new bytes on the runs that are current when their check begins.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

from dqgate.errors import Blocked
from dqgate.gate import upstream_policy
from dqgate.gate.context import GateContext
from dqgate.gate.evidence.dependants import links_of_forgotten_run
from dqgate.gate.ledger.records import Link
from dqgate.gate.partition import PartitionKey
from dqgate.gate.release import released_run
from dqgate.gate.runs.batch_time import BatchTime
from dqgate.gate.runs.stated_upstream import contract_entry, stated_links
from dqgate.gate.runs.upstream_partitions import required_partitions
from dqgate.gate.settings.dataset import Upstream

SETTING = "depends_on"  # its key in a run's recorded settings


def dependencies_of(context: GateContext, dataset: str) -> tuple[Upstream, ...]:
    """Returns `depends_on` from `dqgate.yaml`, or as last recorded if that lacks the dataset."""
    if dataset in context.project.datasets or not context.ledger.exists():
        return context.project.dataset(dataset).depends_on
    with context.ledger.reading() as transaction:
        settings = transaction.layouts.of_newest_date(dataset) or {}
    return tuple(map(Upstream.model_validate, settings.get(SETTING, ())))


@dataclass(frozen=True)
class Basis:
    """The upstream runs of a batch, and why they fail the guard, if they do."""

    links: list[Link]
    faults: list[str]
    warnings: list[str] = field(default_factory=list)

    @property
    def is_on_revoked_data(self) -> bool:
        return any(link.status == "revoked" for link in self.links)

    def for_contract(self) -> list[dict[str, Any]]:
        used = [link for link in self.links if link.gate_id and link.status != "blocked"]
        return [contract_entry(link) for link in used]


class Upstreams:
    """A batch's upstream datasets as they stand when it is created, before the check.

    `passed` are partitions that count as released, since the same `check` has just passed them.
    """

    def __init__(
        self,
        context: GateContext,
        dataset: str,
        batch: BatchTime,
        contract: dict[str, Any],
        passed: Collection[PartitionKey] = (),
    ) -> None:
        self._context = context
        self._passed = passed
        self.depends_on = dependencies_of(context, dataset)
        names = [upstream.dataset for upstream in self.depends_on]
        self._stated = stated_links(context, contract, names) if names else []
        self.faults: list[str] = []  # why partitions that it needs do not meet the release rule
        self._present: list[Link] = []
        for upstream in self.depends_on:
            self._add_required(upstream, batch)

    def to_settings(self) -> dict[str, Any]:
        """Returns what a run adds to its recorded settings, which is nothing by default."""
        entries = [upstream.model_dump(exclude_none=True) for upstream in self.depends_on]
        return {SETTING: entries} if entries else {}

    def basis_of(self, partition: PartitionKey, hashes: list[str], forgotten: list[str]) -> Basis:
        """Returns what a content is built on, given the hashes that it has had.

        `forgotten` are runs that only the store has.
        """
        earlier: list[Link] = []
        for content_hash in hashes:
            earlier = earlier or self._earlier_links(partition, content_hash, forgotten)
        links = []
        for upstream in self.depends_on:
            links += self._links_to(upstream.dataset, _of(upstream.dataset, earlier))
        # Taking a dataset out of `depends_on` does not release what was built on its revoked data.
        names = {upstream.dataset for upstream in self.depends_on}
        links += [
            link
            for link in earlier
            if link.partition.dataset not in names and link.status == "revoked"
        ]
        judged = [self._judged(link) for link in links]
        faults = [fault for _, fault in judged if fault]
        links = [link for link, _ in judged]
        return Basis(links, self.faults + faults, _warnings_of_other_content(earlier, links))

    def _add_required(self, upstream: Upstream, batch: BatchTime) -> None:
        """Adds a link to each partition that is needed of an upstream, and any faults."""
        name = upstream.dataset
        stated = [link.partition for link in _of(name, self._stated)]
        stated += [partition for partition in self._passed if partition.dataset == name]
        required = required_partitions(self._context, upstream, batch, stated)
        if not required:
            self.faults.append(f"{name} has no run within the max_age of {upstream.max_age}")
        for partition in required:
            if partition in self._passed:
                continue
            try:
                run = released_run(self._context, partition, reads_target=True)
                self._present.append(Link.to(run))
            except Blocked as error:
                link = self._blocked_link(partition)
                self._present.append(link)
                self.faults.append(str(error) + ("" if link.gate_id else self._hint(partition)))

    def _blocked_link(self, partition: PartitionKey) -> Link:
        if state := self._context.ledger.state(partition):
            return Link.to(state.current or state.latest, "blocked")
        return Link(partition, None, None, "blocked")

    def _hint(self, partition: PartitionKey) -> str:
        schedule = self._context.project.dataset(partition.dataset).schedule
        if schedule is None or schedule.expects(partition.day):
            return ""
        return ", and its cadence expects none; `max_age` in `depends_on` takes an earlier date"

    def _earlier_links(
        self, partition: PartitionKey, content_hash: str, forgotten: list[str]
    ) -> list[Link]:
        """Returns the links of the newest run that checked the same content."""
        with self._context.ledger.reading() as transaction:
            same = transaction.runs.of_partition(partition, content_hash=content_hash)
        run = next((run for run in same if run.upstream), None)
        if run is None:
            links = links_of_forgotten_run(self._context, partition, content_hash, forgotten)
        elif run.may_flow:  # If it was not built on released data, someone has approved that.
            links = [replace(link, status="used") for link in run.links]
        else:
            links = run.links
        return [self._judged(link)[0] for link in links]

    def _links_to(self, dataset: str, earlier: list[Link]) -> list[Link]:
        """Returns the links to one dataset: the stated, then the earlier, then the present ones."""
        present = _of(dataset, self._present)
        # Nothing shows that the bytes were built from a partition that consumers could not get.
        kept = [link for link in earlier if link.status != "blocked"]
        by_run = {link.gate_id: link for link in kept}
        stated = [by_run.get(link.gate_id, link) for link in _of(dataset, self._stated)]
        was_built_on_released_data = bool(earlier) and kept == earlier
        if was_built_on_released_data and not stated:
            return earlier
        if stated:
            required = {link.partition for link in present}
            kept = [link for link in kept if link.partition in required]
        links = list(stated)
        for candidates in (kept, present):
            covered = {link.partition for link in links}
            links += [link for link in candidates if link.partition not in covered]
        return sorted(links, key=lambda link: link.partition)

    def _judged(self, link: Link) -> tuple[Link, str | None]:
        """Returns the link with the status that it has now, and its fault if it has one."""
        if link.gate_id is None:
            return link, None
        with self._context.ledger.reading() as transaction:
            upstream = transaction.runs.of_partition(link.partition)
        linked = next((run for run in upstream if run.gate_id == link.gate_id), None)
        is_released = upstream_policy.is_released(link, upstream)
        source = f"this data was built on run {link.gate_id} of {link.partition}"
        if upstream_policy.revoked_run(link, upstream):
            fault = None if link.status == "blocked" else f"{source}, which is revoked"
            return replace(link, status="revoked"), fault
        if linked is None and not is_released:  # It may have been revoked since the backup.
            return replace(link, status="revoked"), f"{source}, which the ledger lacks"
        if link.status == "blocked":
            return link, None
        if link.status != "used" and linked and not is_released:
            return replace(link, status="stated"), f"{source}, which is {linked.state}"
        return replace(link, status="used"), None


def _warnings_of_other_content(earlier: list[Link], links: list[Link]) -> list[str]:
    """Returns a warning where the same bytes were there while an upstream had other, bad data."""
    used = {link.partition: link.content_hash for link in links if link.status == "used"}
    return [
        f"this data was already there when {link.partition} was blocked with other content (run "
        f"{link.gate_id}). If it was built from that, build it again"
        for link in earlier
        if link.status == "blocked"
        and link.gate_id
        and used.get(link.partition, link.content_hash) != link.content_hash
    ]


def _of(dataset: str, links: list[Link]) -> list[Link]:
    return [link for link in links if link.partition.dataset == dataset]
