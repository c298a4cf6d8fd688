"""Avro container files, which fastavro reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dqgate.errors import Unreadable, UsageError
from dqgate.sources.formats.records import load_records
from dqgate.sources.model import Reader
from dqgate.storage.location import Location


def avro_library() -> Any:
    try:
        import fastavro
    except ImportError:
        raise UsageError("Avro files need an extra: pip install 'dqgate[avro]'") from None
    return fastavro


def read_avro(file: Location, plain: Path, reader: Reader) -> None:
    """Adds the file's records to the reader's source, as one part."""
    library = avro_library()
    with plain.open("rb") as stream:
        with _errors_as_unreadable():
            records = library.reader(stream)
            schema = records.writer_schema
        if not isinstance(schema, dict) or not schema.get("fields"):
            raise Unreadable("its Avro schema is not a record with fields")
        names = [field["name"] for field in schema["fields"]]
        part = load_records(_rows(records, schema), reader, names)
    part.decimal = "."
    part.files.append(file)
    reader.source.parts.append(part)


def _rows(records: Any, schema: Any) -> Iterator[Any]:
    with _errors_as_unreadable():
        for record in records:
            yield _as_stored(record, schema)


def _as_stored(value: Any, schema: Any) -> Any:
    """Returns a value with its bytes as text, and a `float` as the 32 bits that it has."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not isinstance(value, float | dict | list):
        return value
    choices = schema if isinstance(schema, list) else [schema]
    if isinstance(value, float):
        import numpy as np

        return np.float32(value) if "float" in choices and "double" not in choices else value
    inner = next((choice for choice in choices if isinstance(choice, dict)), {})
    if isinstance(value, list):
        return [_as_stored(item, inner.get("items")) for item in value]
    types = {field["name"]: field["type"] for field in inner.get("fields", ())}
    return {k: _as_stored(v, types.get(k, inner.get("values"))) for k, v in value.items()}


@contextmanager
def _errors_as_unreadable() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The errors of fastavro and its codecs share no base class.
        message = "it is not a whole Avro file; it may be cut short or damaged"
        raise Unreadable(message, str(error)) from None
