"""`dqgate.yaml`: where the store is, what each dataset is, and who is told."""

import logging
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr, ValidationError, model_validator

from dqgate.checks.model import Model
from dqgate.checks.params import Name, Names
from dqgate.errors import UsageError
from dqgate.gate.settings.dataset import TABLE_PREFIXES, Dataset, DatasetId
from dqgate.gate.settings.links import broken_links
from dqgate.gate.settings.variables import Setting, expand_settings, expanded
from dqgate.sources.tables.iceberg.catalog import PREFIX as ICEBERG_PREFIX
from dqgate.suite.document import place_of, read_yaml
from dqgate.suite.resolve import PROJECT_FILE, project_root

log = logging.getLogger("dqgate")

DATASET_PREFIX = "dataset:"  # of a ref that names another dataset
PREVIOUS_PREFIX = "previous:"  # of a ref that names a dataset's partitions before the batch

# The outbox's channels for a dataset's updates and events start with these.
CATALOG_PREFIX = "catalog:"
LINEAGE_PREFIX = "lineage:"
RESERVED_PREFIXES = (CATALOG_PREFIX, LINEAGE_PREFIX)


def is_deferred(setting: Setting) -> bool:
    """Returns whether a setting is a location or a secret, which is filled in on use."""
    match setting:
        case ("store" | "ledger" | "base_url",) | ("catalog" | "lineage", "url" | "token"):
            return True
        case ("notify", _, "webhook" | "secret" | "slack" | "apprise"):
            return True
        case ("datasets", _, "publish_to" | "data") | ("datasets", _, "ref" | "data", _):
            return True
    return False


def _valid_base_url(url: str) -> str:
    if not re.fullmatch(
        r"https?://([\w.-]+|\[[0-9A-Fa-f:]*:[0-9A-Fa-f:]*\])(:\d{1,5})?/?", url, re.ASCII
    ):
        raise ValueError(
            "base_url is a scheme and a host with no path, like https://dq.example.com"
        )
    return url.rstrip("/")


def _base_url_or_variable(url: str) -> str:
    return url if "${" in url else _valid_base_url(url)


class Channel(Model):
    webhook: Name | None = None
    secret: Name | None = None
    slack: Name | None = None
    apprise: Name | None = None
    timeout: float = Field(default=5, gt=0, le=60)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, [self.webhook, self.slack, self.apprise])) != 1:
            raise ValueError("a channel has one of webhook, slack and apprise")
        if bool(self.webhook) != bool(self.secret):
            raise ValueError("a webhook, and only a webhook, needs a secret to sign with")
        return self


class Endpoint(Model):
    url: Name = Field(repr=False)
    token: Name | None = Field(default=None, repr=False)
    timeout: float = Field(default=10, gt=0, le=120)


class Catalog(Endpoint):
    warnings_open_incidents: bool = False
    purpose_property: Name | None = None
    classifications: Names | None = None


class Lineage(Endpoint):
    namespace: Name = "dqgate"


class Project(Model):
    store: Name = ".dqgate"
    ledger: Name | None = None
    base_url: Annotated[Name, AfterValidator(_base_url_or_variable)] | None = None
    notify: dict[Name, Channel] = Field({})
    catalog: Catalog | None = None
    lineage: Lineage | None = None
    datasets: dict[DatasetId, Dataset | None] = Field({})

    _root: Path = PrivateAttr()

    @classmethod
    def find(cls) -> "Project":
        """Returns the project of the working directory. Without a file, it has the defaults."""
        root = project_root()
        if (root / "dqgate.yml").is_file():
            log.warning("dqgate.yml is not read; name it %s", PROJECT_FILE)
        path = root / PROJECT_FILE
        content = read_yaml(path, os.path.relpath(path)) if path.is_file() else None
        expand_settings(content, is_deferred)
        try:
            project = cls.model_validate(content) if content else cls.model_construct()
        except ValidationError as error:
            from dqgate.suite.faults import explain  # It imports every check type.

            raise explain(error, content, cls) from None
        datasets = {name: project.dataset(name) for name in project.datasets}
        if faults := list(broken_links(datasets, project.notify)):
            from dqgate.suite.faults import listed

            raise listed([(text, place_of(content, setting)) for text, setting in faults])
        project._root = root
        return project

    @model_validator(mode="after")
    def _no_reserved_channel(self) -> Self:
        if any(channel.startswith(RESERVED_PREFIXES) for channel in self.notify):
            raise ValueError(f"a channel's name cannot start with {' or '.join(RESERVED_PREFIXES)}")
        return self

    def upstreams_of(self, dataset: str) -> list[str]:
        """Returns the datasets in this one's `depends_on`."""
        return [upstream.dataset for upstream in self.dataset(dataset).depends_on]

    def datasets_in_refs(self, dataset: str) -> list[str]:
        """Returns the datasets that this one's `dataset:` and `previous:` refs name."""
        prefixes = (DATASET_PREFIX, PREVIOUS_PREFIX)
        refs = self.dataset(dataset).ref.values()
        return [ref.split(":")[1] for ref in refs if ref.startswith(prefixes)]

    def in_dependency_order(self, names: Iterable[str]) -> list[str]:
        """Returns the datasets with each after all that it is built on, and otherwise as given."""
        depth: dict[str, int] = {}
        graph = {name: self.upstreams_of(name) for name in self.datasets}
        for name in TopologicalSorter(graph).static_order():
            depth[name] = max((depth[upstream] + 1 for upstream in graph[name]), default=0)
        return sorted(names, key=lambda name: depth.get(name, 0))

    def dataset(self, name: str) -> Dataset:
        """Returns the dataset's settings, which are the defaults if the file does not list it."""
        return self.datasets.get(name) or Dataset.model_construct()

    def channels_of(self, dataset: str) -> tuple[str, ...]:
        """Returns the channels that are told of the dataset: by default, all."""
        chosen = self.dataset(dataset).notify
        return tuple(self.notify) if chosen is None else chosen

    def entity_of(self, dataset: str, earlier: Mapping[str, Any] | None = None) -> str | None:
        """Returns the name of the dataset's table in the catalog.

        `earlier` are a run's recorded settings, which hold where this project lacks the dataset.
        """
        if earlier and dataset not in self.datasets:
            return earlier.get("catalog_entity")
        return self.dataset(dataset).catalog_entity if self.catalog else None

    def review_settings(
        self, dataset: str, earlier: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Returns the dataset's approvers, owner and channels, and the review site's URL.

        A run records them, and they come back as `earlier`. So a decision that is made outside the
        project's folder still needs an approver, and still sends its notices.
        """
        is_listed = dataset in self.datasets
        if earlier and not is_listed and not self.notify:
            return dict(earlier)
        own = self.dataset(dataset)
        approvers = earlier["approvers"] if earlier and not is_listed else own.approvers
        found = {"approvers": approvers, "owner": own.owner, "channels": self.channels_of(dataset)}
        with suppress(UsageError):  # A wrong base_url costs a notice its link, and no verdict.
            if base_url := self.review_site():
                found["base_url"] = base_url
        return found

    def review_site(self) -> str | None:
        """Returns the URL at which people reach `dqgate serve`."""
        try:
            url = expanded(self.base_url or "")
            return _valid_base_url(url) if url else None
        except ValueError as error:
            raise UsageError(f"{PROJECT_FILE}: {error}") from None

    def location(self, setting: str) -> str:
        """Returns a setting as a URL or a path. A relative path starts at the project's root."""
        if not (text := expanded(setting)):
            raise UsageError(f"{PROJECT_FILE}: {setting} is empty, where a path is needed")
        if "://" in text or text.startswith((DATASET_PREFIX, PREVIOUS_PREFIX, ICEBERG_PREFIX)):
            return text
        return str(self._root / os.path.expanduser(text))

    def store_location(self) -> str:
        """Returns the `store` setting as a path or URL.

        An earlier dqgate took `${NAME:-default}` for a folder's name. Such a store stays in use,
        since a new one would lack its decisions.
        """
        location = self.location(self.store)
        as_written = self._root / self.store
        if ":-" in self.store and "${" in self.store and (as_written / "runs").is_dir():
            log.warning("using the store in the folder %s; move it to %s", as_written, location)
            return str(as_written)
        return location

    def data_of(self, dataset: str) -> list[str]:
        """Returns the dataset's `data` as URLs or paths. Raises `UsageError` if it has none."""
        settings = self.dataset(dataset).data
        if not settings:
            raise UsageError(f"give DATA, or set `data` for {dataset} in {PROJECT_FILE}")
        return [self.data_location(setting) for setting in settings]

    def data_location(self, setting: str) -> str:
        """Returns `data` or a ref as `location` does. In a URL too, a file starts at the root."""
        from dqgate.engines.registry import engine_for
        from dqgate.engines.urls import with_folder

        text = self.location(setting)
        engine = engine_for(text)
        if not (engine and engine.url_names_file):
            return text
        # The way up to the root has no character that means something in a URL.
        return with_folder(text, os.path.relpath(self._root))

    def target_of(self, dataset: str, is_table: bool = False) -> str | None:
        """Returns the dataset's `publish_to` as a URL, a path or a table.

        It can be a table where the dataset has a `partition_column`, or the call has (`is_table`).
        """
        settings = self.dataset(dataset)
        if not settings.publish_to:
            return None
        text = expanded(settings.publish_to)
        if not (text.startswith(TABLE_PREFIXES) and (is_table or settings.partition_column)):
            return self.location(settings.publish_to)
        kind, _, name = text.partition(":")
        if kind == "delta" and name and "://" not in name:
            return f"{kind}:{self._root / os.path.expanduser(name)}"
        return text

    def suite_of(self, dataset: str) -> str:
        """Returns the path or the name of the dataset's suite. Raises `UsageError`."""
        name = self.dataset(dataset).suite
        if not name:
            raise UsageError(f"give --suite, or name a suite for {dataset} in {PROJECT_FILE}")
        return suite_from(self._root, name)


def suite_from(root: Path, setting: str) -> str:
    """Returns a dataset's `suite` as a path from the working directory, or else as a name."""
    path = root / setting
    return os.path.relpath(path) if path.is_file() else setting
