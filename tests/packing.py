"""Writes records and bytes in the containers that dqgate reads, and reads them back."""

import bz2
import io
import lzma
import zipfile

import pyarrow as pa
import pytest
from pyarrow import orc


def zipped(parts):
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return sink.getvalue()


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        [name] = archive.namelist()
        return archive.read(name)


def avro_library():
    return pytest.importorskip("fastavro", reason="the extra avro is not installed")


def as_arrow(records, new_writer=pa.ipc.new_file):
    table = pa.Table.from_pylist(records)
    options = pa.ipc.IpcWriteOptions(compression="lz4")
    with new_writer(sink := io.BytesIO(), table.schema, options=options) as writer:
        writer.write_table(table, max_chunksize=4)
    return sink.getvalue()


def as_orc(records):
    orc.write_table(pa.Table.from_pylist(records), sink := io.BytesIO(), compression="zlib")
    return sink.getvalue()


def as_avro(records, fields=None, codec="deflate"):
    types = {int: "long", float: "double", str: "string"}
    fields = fields or {name: ["null", types[type(value)]] for name, value in records[0].items()}
    listed = [{"name": name, "type": kind} for name, kind in fields.items()]
    schema = {"type": "record", "name": "row", "fields": listed}
    avro_library().writer(sink := io.BytesIO(), schema, records, codec, sync_marker=b"m" * 16)
    return sink.getvalue()


PACKERS = {
    "zip": lambda content: zipped({"prices.csv": content}),
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}
UNPACKERS = {
    "zip": unzipped,
    "bz2": bz2.decompress,
    "xz": lzma.decompress,
    "zst": lambda content: pa.input_stream(pa.py_buffer(content), "zstd").read(),
}
TYPED_FORMATS = {
    "feather": as_arrow,
    "arrows": lambda records: as_arrow(records, pa.ipc.new_stream),
    "orc": as_orc,
    "avro": as_avro,
}
TYPED_READERS = {
    "feather": lambda content: pa.ipc.open_file(content).read_all().to_pylist(),
    "arrows": lambda content: pa.ipc.open_stream(content).read_all().to_pylist(),
    "orc": lambda content: orc.read_table(io.BytesIO(content)).to_pylist(),
    "avro": lambda content: list(avro_library().reader(io.BytesIO(content))),
}
