"""A video's Parquet file, and the stream that it gives."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from crm.datasets.breakfast.features import Frames
from crm.errors import Damaged
from crm.streams.labels import classes_of
from crm.streams.stream import Stream


def write_video(path: Path, frames: Frames, labels: Mapping[str, list[str]]) -> None:
    """A row for each frame that some annotation covers. A shorter annotation's column ends in nulls."""
    frames = frames[: max(map(len, labels.values()))]
    columns = {"features": pa.FixedSizeListArray.from_arrays(pa.array(frames.ravel()), frames.shape[1])}
    for annotation, own in labels.items():
        columns[annotation] = pa.array((own + [None] * len(frames))[: len(frames)], pa.string())
    pq.write_table(pa.table(columns), path, use_dictionary=list(labels), write_statistics=False)


def load_stream(path: Path, annotation: str, activity: str) -> Stream:
    """One frame per step, as stored."""
    try:
        with pq.ParquetFile(path) as file:
            table = file.read(["features", annotation], use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise Damaged(f"{path} cannot be read. Convert it again with crm fetch-data.") from error
    rows = len(table) - table[annotation].null_count
    labels, codes = np.unique(table[annotation][:rows].to_pylist(), return_inverse=True)
    y, classes = classes_of(codes, labels.tolist())
    x = np.array(table["features"].combine_chunks().flatten(), float).reshape(len(table), -1)[:rows]
    return Stream(path.stem, x, y, classes, edges=np.arange(rows + 1), panel=activity)
