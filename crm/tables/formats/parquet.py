"""Parquet, as Arrow, pandas, Polars, DuckDB and Spark write it."""

import json
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from crm.errors import CrmError
from crm.io.limits import CELL, check_size
from crm.io.messages import listing
from crm.tables.cells.sheet import ReadOptions, Sheet
from crm.tables.formats.typed import typed_sheet

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
INTERVAL_MILLIS = (30 * 86_400_000, 86_400_000, 1)  # in an INTERVAL's months, days and milliseconds


def read_parquet(name: str, data: bytes, options: ReadOptions) -> Sheet:
    """The rows in `data`. `name` stands for the file in messages."""
    try:
        metadata = pq.read_metadata(pa.BufferReader(data))
        table = _read(name, data, metadata)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError) as error:
        raise CrmError(f"{name} is not a Parquet file: {error}") from None
    from_spark, in_utc = SPARK_SCHEMA in (metadata.metadata or {}), []
    for leaf in metadata.schema:
        if (at := table.schema.get_field_index(leaf.path)) < 0:
            continue
        if leaf.converted_type == "INTERVAL":
            table = table.set_column(at, leaf.path, _durations(table[at].combine_chunks()))
        elif leaf.physical_type == "INT96":
            zone = "UTC" if from_spark and options.timezone else None
            table = table.set_column(at, leaf.path, _timestamps(table[at], zone))
            in_utc += [repr(leaf.path)] if from_spark and not zone else []
    sheet = typed_sheet(name, _with_range_index(table), options)
    if in_utc:
        sheet.note(f"Spark wrote {listing(in_utc, 5)} in UTC. Set `timezone` (--timezone) for a local clock.")
    return sheet


def _read(name: str, data: bytes, metadata: Any) -> pa.Table:
    """Text is read as a list of its different values, so that its size is known before it takes the room."""
    groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
    chunks = [group.column(n) for group in groups for n in range(group.num_columns)]
    size = sum(max(CELL * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks)
    check_size(name, len(data), max(size, CELL * metadata.num_rows))
    texts = [leaf.path for leaf in metadata.schema if leaf.physical_type == "BYTE_ARRAY"]
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=texts, coerce_int96_timestamp_unit="us")
    table = file.read(use_threads=False)
    check_size(name, len(data), sum(_text_size(chunk) for column in table.columns for chunk in column.chunks))
    return table


def _text_size(cells: pa.Array) -> int:
    if pa.types.is_struct(cells.type):
        return sum(map(_text_size, cells.flatten()))
    if not pa.types.is_dictionary(cells.type):
        return 0
    with suppress(pa.ArrowNotImplementedError):
        return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0)
    return 0


def _timestamps(cells: pa.ChunkedArray, zone: str | None) -> pa.ChunkedArray:
    """INT96 holds nanoseconds, but Arrow can count those only up to the year 2262."""
    with suppress(pa.ArrowInvalid):
        return cells.cast(pa.timestamp("ns", zone))
    return cells.cast(pa.timestamp("us", zone))


def _durations(cells: pa.Array) -> pa.Array:
    """Arrow leaves an INTERVAL as its twelve bytes."""
    parts = np.frombuffer(b"".join(value or bytes(12) for value in cells.to_pylist()), "<u4").reshape(-1, 3)
    return pa.array(
        parts.astype(np.int64) @ INTERVAL_MILLIS, pa.duration("ms"), mask=np.array(cells.is_null())
    )


def _with_range_index(table: pa.Table) -> pa.Table:
    """pandas keeps an index that counts up among the metadata. One that has a name is a column."""
    with suppress(ValueError, KeyError, TypeError):  # metadata that is none of pandas'
        for index in json.loads((table.schema.metadata or {})[b"pandas"])["index_columns"]:
            if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
                counts = index["start"] + index["step"] * np.arange(len(table))
                if len(range(index["start"], index["stop"], index["step"])) == len(table):
                    table = table.append_column(str(index["name"]), pa.array(counts))
    return table
