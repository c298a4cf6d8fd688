"""Which datasets `--dataset`, `--tag` and `--all` choose, and in which order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from dqgate.errors import UsageError
from dqgate.suite.resolve import PROJECT_FILE
from dqgate.wording import closest

if TYPE_CHECKING:  # `check` imports this module, and the settings are slow to import.
    from dqgate.gate.settings.project import Project

Names = str | Sequence[str] | None  # one name, or a list of them


@dataclass(frozen=True)
class Selection:
    """The datasets that a call asks for. It takes those that any of the three names."""

    named: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    everything: bool = False
    is_several: bool = False  # by the call's form, so that the result's form never depends on data

    @classmethod
    def of(cls, dataset: Names, tag: Names = None, everything: bool = False) -> Self:
        is_list = isinstance(dataset, list | tuple | set | frozenset)
        is_several = is_list or tag is not None or everything
        return cls(_listed(dataset), _listed(tag), everything, is_several)

    @property
    def only(self) -> str | None:
        """The dataset of a call that is not of several, which may name none."""
        return self.named[0] if self.named else None

    def datasets(self, project: "Project") -> list[str]:
        """Returns the chosen datasets, each after those that it depends on.

        Raises `UsageError` for an unknown tag, and where nothing is chosen.
        """
        known_tags = {tag for name in project.datasets for tag in project.dataset(name).tags}
        for tag in self.tags:
            if tag not in known_tags:
                hint = closest(tag, sorted(known_tags)) if known_tags else ""
                raise UsageError(
                    f"no dataset in {PROJECT_FILE} has the tag {tag!r}. {hint}".strip()
                )
        found = [
            name
            for name in project.datasets
            if self.everything or set(self.tags) & set(project.dataset(name).tags)
        ]
        chosen = list(dict.fromkeys([*self.named, *found]))
        if not chosen:
            cause = f"no {PROJECT_FILE} here lists one" if self.everything else "the list is empty"
            raise UsageError(f"no dataset is selected: {cause}")
        return project.in_dependency_order(chosen)

    def may_pass_over(self, dataset: str) -> bool:
        """Returns whether a dataset may be left out on a date that it is not expected on."""
        return dataset not in self.named

    def refuse_for_several(self, given: Mapping[str, Any]) -> None:
        """Raises `UsageError` for an argument that can only be true of one dataset."""
        if len(self.named) == 1 and not (self.tags or self.everything):
            return
        for name, value in given.items():
            if value is not None:
                raise UsageError(
                    f"{name} is of one dataset; leave it out, or take each dataset on its own"
                )


def _listed(names: Names) -> tuple[str, ...]:
    if names is None:
        return ()
    is_list = isinstance(names, list | tuple | set | frozenset)
    return tuple(dict.fromkeys(names)) if is_list else (names,)  # type: ignore[return-value]
