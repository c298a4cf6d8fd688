"""The contract: the small JSON document that a pipeline hands on with its data."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dqgate.columns import Relation
from dqgate.errors import RunError, UsageError
from dqgate.sources.limits import TOO_DEEP, is_too_deep
from dqgate.storage.base import Storage
from dqgate.storage.disk import path_of_file_url

ContractLike = Mapping[str, Any] | str | os.PathLike[str]
CONTRACT_FORMAT = 1
OWN_SCHEMA_HASH = "dqgate-schema-1:"  # a hash without this prefix is kept, and not compared
# `run --json` prints these beside the contract, and its output can be handed in as a contract.
ABOUT_THE_RUN = ("gate_id", "state", "contract_uri", "dqPassed", "may_flow")
STALE = "stale"  # It is printed too, but only for a run that is built on others.
WAIVER_IDS = "waiver_ids"  # It is printed too, but only for a run that waivers have released.
# A contract has these only where the run had `hold_rows`.
ROWS_HELD = "rows_held"
HELD_GATE_ID = "held_gate_id"
_TEXTS = ("dataset_id", "dataset_version", "as_of_date", "part", "run_id", "schema_hash")
_MOST_BYTES = 1_000_000
_SHAPE = f"a contract is a JSON object of at most {_MOST_BYTES:,} bytes"


def read_contract(contract: ContractLike) -> dict[str, Any]:
    """Returns the fields of a contract that is given as a mapping, a path or a URL.

    Raises `RunError` where there is no such file, and `UsageError` where it is no contract.
    """
    try:
        if isinstance(contract, Mapping):
            text: str | bytes = json.dumps(dict(contract), default=str)
        else:
            text = _bytes_of(os.fspath(contract))
        content = json.loads(text, object_pairs_hook=_without_repeated_keys)
        # This raises for NaN, and for half of a character.
        json.dumps(content, allow_nan=False, ensure_ascii=False).encode()
    except RecursionError:
        raise UsageError(f"the contract is {TOO_DEEP}") from None
    except (ValueError, TypeError) as error:
        raise UsageError(f"the contract is not strict JSON: {error}") from None
    if not isinstance(content, dict) or len(text) > _MOST_BYTES:
        raise UsageError(_SHAPE)
    if is_too_deep(content):
        raise UsageError(f"the contract is {TOO_DEEP}")
    for name in _TEXTS:
        if type(content.get(name)) not in (str, int, type(None)):
            raise UsageError(f"the contract's {name} must be text")
        if "\0" in str(content.get(name)):
            raise UsageError(f"the contract's {name} holds a NUL character")
    if type(content.get("row_count")) not in (int, type(None)):
        raise UsageError("the contract's row_count must be a whole number")
    if content.get("contract_format", CONTRACT_FORMAT) != CONTRACT_FORMAT:
        raise UsageError("the contract's format needs a newer dqgate")
    return {name: value for name, value in content.items() if name not in ABOUT_THE_RUN}


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Builds a JSON object. It refuses a repeated key, as parsers differ on which value counts."""
    built = {}
    for key, value in pairs:
        if key in built:
            raise ValueError(f"it has the key {key!r} twice")
        built[key] = value
    return built


def local_file(contract: ContractLike | None) -> list[Path]:
    """Returns the contract's file if it is on this machine, or else nothing."""
    if contract is None or isinstance(contract, Mapping):
        return []
    path = Path(os.path.expanduser(_without_scheme(os.fspath(contract))))
    return [path] if path.is_file() else []


def _without_scheme(name: str) -> str:
    return path_of_file_url(name) if name.startswith("file://") else name


def _bytes_of(name: str) -> bytes:
    name = _without_scheme(name)
    if "://" in name:
        folder, _, file = name.rpartition("/")
    else:
        folder = str(Path(name).parent)
        file = Path(name).name
    storage = Storage(folder)
    if (storage.size(file) or 0) > _MOST_BYTES:
        raise UsageError(_SHAPE)
    if (content := storage.read(file)) is None:
        raise RunError(f"no such file: {name}")
    return content


def agreed_value(contract: Mapping[str, Any], field: str, called: object) -> str | None:
    """Returns what the call says of a field, or else the contract. They must not differ."""
    stated = contract.get(field)
    if called is not None and stated is not None and str(called) != str(stated):
        raise UsageError(f"the contract's {field} is {stated!r}, but the call says {called}")
    value = stated if called is None else called
    return None if value is None else str(value)


def schema_hash(batch: Relation) -> str:
    content = json.dumps(sorted(batch.schema.items()))
    return OWN_SCHEMA_HASH + hashlib.sha256(content.encode()).hexdigest()[:32]


def completed_contract(
    stated: Mapping[str, Any], defaults: Mapping[str, Any], facts: Mapping[str, Any]
) -> dict[str, Any]:
    """Returns a run's contract. What the pipeline stated overrides `defaults`, but not `facts`."""
    kept = {
        name: value for name, value in stated.items() if value is not None or name not in defaults
    }
    # `facts` comes twice: first for the order of the fields, and last so that its values win.
    return {"contract_format": CONTRACT_FORMAT, **facts, **defaults, **kept, **facts}
