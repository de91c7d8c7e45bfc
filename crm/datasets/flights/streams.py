"""From an airport's stored flights to its stream."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from crm.core.arrays import Floats
from crm.errors import Damaged
from crm.streams.stream import Stream, steps_by_time

Clock = Annotated[
    Literal["actual", "scheduled"],
    Field(description="actual orders flights by when they left, scheduled by the timetable."),
]

STEP = np.timedelta64(10, "m")
LATE_AFTER = 15  # minutes
DAY = 24 * 60


def load_stream(path: Path, clock: Clock, with_duration: bool) -> Stream:
    """The flights in ten-minute steps. Their features are known before they leave, and 1 means late."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            table = file.read(use_threads=False)
    except (OSError, pa.ArrowException) as error:
        raise Damaged(f"{path} cannot be read. Convert it again with crm fetch-data.") from error
    time = "departure" if clock == "actual" else "scheduled_departure"
    flights = {
        column.name: np.array(table[column.name], "M8[us]" if pa.types.is_temporal(column.type) else "f8")
        for column in table.schema
    }
    order = np.lexsort((flights["row"], flights[time]))
    flights = {name: values[order] for name, values in flights.items()}

    departs = (flights["scheduled_departure"] - flights["date"]) / np.timedelta64(1, "m")
    days = flights["date"].astype("M8[D]").astype(np.int64)
    weekday = (days + 3) % 7 + 1  # Monday is 1; day 0 was a Thursday
    features = [
        *_on_circle(departs / DAY),
        *_on_circle(flights["scheduled_arrival_minute"] / DAY),
        *_on_circle(weekday / 7),
        np.fmax(flights["miles"], 0) / 2500,  # fmax turns NaN into 0 too
    ]
    if with_duration:
        features.append(np.fmax(flights["scheduled_minutes"], 0) / 360)
    edges, starts = steps_by_time(flights[time], STEP)
    return Stream(
        name=path.stem,
        # Vowpal Wabbit would scale the 2e-16 of sin 2π up to a real feature. Adding 0 turns −0 into 0.
        x=(np.column_stack(features).round(6) + 0.0).astype(np.float64, copy=False),
        y=(flights["arrival_delay"] > LATE_AFTER).astype(np.int64),
        classes=[0, 1],
        edges=edges,
        starts=starts,
        known_at=flights["arrival"],
    )


def _on_circle(turns: Floats) -> tuple[Floats, Floats]:
    return np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)
