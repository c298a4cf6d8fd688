"""Decides which columns of a source are masked."""

from collections.abc import Mapping

from dqgate.columns import loose
from dqgate.sources.binding import Slot, names_sought
from dqgate.suite.reading import ColumnSpec


def mark_sensitive(slots: list[Slot], columns: Mapping[str, ColumnSpec]) -> None:
    """Sets `sensitive` on each slot whose values must not be shown."""
    secret = names_sought({name: spec for name, spec in columns.items() if spec.sensitive}, {})
    for slot in slots:
        fields = filter(None, slot.fields)
        slot.sensitive = slot.spec.sensitive or any(loose(f.name) in secret for f in fields)
