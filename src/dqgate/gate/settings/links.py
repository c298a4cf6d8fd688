"""Finds the datasets that name a channel or an upstream that is not there, and the cycles."""

from collections.abc import Collection, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter

from dqgate.gate.settings.dataset import Dataset
from dqgate.gate.settings.variables import Setting
from dqgate.wording import closest


def broken_links(
    datasets: Mapping[str, Dataset], channels: Collection[str]
) -> Iterator[tuple[str, Setting]]:
    """Yields what is wrong between the entries of a project, each with the setting at fault."""
    graph: dict[str, list[str]] = {}
    for name, dataset in datasets.items():
        for index, channel in enumerate(dataset.notify or ()):
            if channel not in channels:
                text = f"{name} notifies {channel!r}, which is no channel. "
                yield text + closest(channel, channels), ("datasets", name, "notify", index)
        graph[name] = [entry.dataset for entry in dataset.depends_on]
        for index, upstream in enumerate(graph[name]):
            if upstream not in datasets:
                text = f"{name} depends on {upstream!r}, which is not listed. "
                yield text + closest(upstream, datasets), ("datasets", name, "depends_on", index)
    for cycle in _cycles(graph):
        first, upstream = cycle[:2]
        setting = ("datasets", first, "depends_on", graph[first].index(upstream))
        yield f"`depends_on` has a cycle: {' -> '.join(cycle)}", setting


def _cycles(graph: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """Yields cycles, such as [a, b, a]. Without the first link of each, there would be none."""
    remaining = {name: list(upstreams) for name, upstreams in graph.items()}
    while True:
        try:
            TopologicalSorter(remaining).prepare()
            return
        except CycleError as error:
            cycle = list(reversed(error.args[1]))
        yield cycle
        remaining[cycle[0]].remove(cycle[1])
