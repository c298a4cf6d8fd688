"""The store's own record of each waiver.

    waivers/DATASET/ID.json           written before the ledger records the waiver
    waivers/DATASET/ID.granted        written after that
    waivers/DATASET/ID.revoked.json   written before the ledger records its revocation

A revocation in the store holds even where a restored ledger has forgotten it. A waiver that only
the store has covers nothing, because the right to write to the store must not release data.
"""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from dqgate.errors import RunError
from dqgate.gate.ledger.waiver import WaiverRecord, is_waiver_id
from dqgate.storage.store import Store

_REVOCATION = ("revoked_by", "revoked_at", "revoked_reason")
_CHANGING = (*_REVOCATION, "is_end_announced")
_GRANTED = ".granted"
_REVOKED = ".revoked.json"


@dataclass(frozen=True)
class WaiverFiles:
    store: Store

    def write(self, waiver: WaiverRecord) -> None:
        self.store.write(_key(waiver, ".json"), json.dumps(_as_granted(waiver), indent=2).encode())

    def mark_granted(self, waiver: WaiverRecord) -> None:
        self.store.mark(_key(waiver, _GRANTED))

    def write_revocation(self, waiver: WaiverRecord) -> None:
        content = {name: getattr(waiver, name) for name in _REVOCATION}
        self.store.write(_key(waiver, _REVOKED), json.dumps(content, indent=2).encode())

    def with_revocations(self, waivers: list[WaiverRecord]) -> list[WaiverRecord]:
        """Returns the waivers, each as revoked if the store says so and the ledger does not."""
        datasets = {waiver.dataset for waiver in waivers if not waiver.revoked_at}
        names = {name for dataset in datasets for name in self.store.names_in(f"waivers/{dataset}")}
        return [
            self._revoked(one) if not one.revoked_at and one.waiver_id + _REVOKED in names else one
            for one in waivers
        ]

    def granted(self, dataset: str | None) -> list[tuple[str, str]]:
        """Returns the dataset and the id of each waiver that a ledger has recorded."""
        found = []
        for name in [dataset] if dataset else self.store.names_in("waivers"):
            marks = self.store.names_in(f"waivers/{name}") if not name.startswith(".") else []
            ids = (mark.removesuffix(_GRANTED) for mark in marks if mark.endswith(_GRANTED))
            found += [(name, waiver_id) for waiver_id in ids if is_waiver_id(waiver_id)]
        return found

    def faults(self, waiver: WaiverRecord) -> list[str]:
        """Returns how the store's files disagree with the ledger's record of a waiver."""
        revocation = {name: getattr(waiver, name) for name in _REVOCATION}
        expected = {
            ".json": _as_granted(waiver),
            _REVOKED: revocation if waiver.revoked_at else None,
        }
        faults = []
        for suffix, wanted in expected.items():
            name = waiver.waiver_id + suffix
            content = self.store.read(_key(waiver, suffix))
            if content is None:
                faults += [f"the store's {name} is missing"] if wanted else []
            elif _parsed(content) != wanted or wanted is None:
                faults.append(f"the store's {name} differs from the ledger")
        return faults

    def _revoked(self, waiver: WaiverRecord) -> WaiverRecord:
        key = _key(waiver, _REVOKED)
        stored = _parsed(self.store.read(key) or b"")
        if not (isinstance(stored, dict) and all(stored.get(name) for name in _REVOCATION)):
            raise RunError(f"{self.store.path(key)} is damaged; restore it")
        values: dict[str, Any] = {name: str(stored[name]) for name in _REVOCATION}
        return replace(waiver, **values)


def _key(waiver: WaiverRecord, suffix: str) -> str:
    return f"waivers/{waiver.dataset}/{waiver.waiver_id}{suffix}"


def _as_granted(waiver: WaiverRecord) -> Any:
    """Returns the fields that never change, as JSON gives them back."""
    fields = {name: value for name, value in asdict(waiver).items() if name not in _CHANGING}
    return json.loads(json.dumps({"format": 1, **fields}))


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return None
