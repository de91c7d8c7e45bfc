"""Arrow's columns, from a Parquet file or a data frame, in the few types that cells are read from."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from crm.tables.cells.sheet import ReadOptions, Sheet


def typed_sheet(name: str, table: pa.Table, options: ReadOptions) -> Sheet:
    """A struct gives columns such as `wind.speed`, as an object in JSON does."""
    columns = [
        pair
        for field, cells in zip(table.schema, table.columns, strict=True)
        for pair in _plain(field, cells)
    ]
    names, arrays = [title for title, _ in columns], [cells for _, cells in columns]
    return Sheet(name, names, arrays, lambda row: f"row {row + 1}", options)


def _plain(field: pa.Field, chunks: pa.ChunkedArray) -> Iterator[tuple[str, pa.Array]]:
    """In one piece, and without Arrow's other layouts for the same values."""
    if pa.types.is_dictionary(chunks.type):
        values = [_without_views(chunk.dictionary).take(chunk.indices) for chunk in chunks.chunks]
        chunks = pa.chunked_array(values or [pa.nulls(0)])
    cells = _without_views(chunks.combine_chunks())
    extension, settings = _extension_of(field, cells.type)
    cells = cells.storage if isinstance(cells, pa.ExtensionArray) else cells
    if pa.types.is_struct(cells.type):
        for inner, own in zip(cells.type, cells.flatten(), strict=True):
            yield from _plain(inner.with_name(f"{field.name}.{inner.name}"), pa.chunked_array([own]))
    elif extension == "pandas.period":
        yield field.name, _period_starts(cells, json.loads(settings)["freq"])
    elif cells.type == pa.binary(16):
        yield field.name, _uuids(cells)
    else:
        yield field.name, cells


def _without_views(cells: pa.Array) -> pa.Array:
    return cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells


def _extension_of(field: pa.Field, kind: Any) -> tuple[str, bytes]:
    """Its name and its settings. Arrow leaves those among a field's metadata unless it knows the type."""
    if isinstance(kind, pa.ExtensionType):
        return kind.extension_name, kind.__arrow_ext_serialize__()
    metadata = field.metadata or {}
    return metadata.get(b"ARROW:extension:name", b"").decode(), metadata.get(b"ARROW:extension:metadata", b"")


def _period_starts(ordinals: pa.Array, frequency: str) -> pa.Array:
    import pandas as pd

    periods = pd.PeriodIndex.from_ordinals(ordinals.fill_null(pd.NaT.value).to_numpy(), freq=frequency)
    return pa.array(periods.to_timestamp(), from_pandas=True)


def _uuids(cells: pa.Array) -> pa.Array:
    """As they are written in text, so that a CSV file finds the same rows."""
    return pa.array([value and str(uuid.UUID(bytes=value)) for value in cells.to_pylist()], pa.string())
