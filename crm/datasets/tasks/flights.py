"""Flights as tasks: one stream per airport, and one task per day."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from crm.datasets.flights.sources import Airline, Nyc
from crm.datasets.flights.streams import Clock
from crm.datasets.source import Dataset
from crm.datasets.tasks.split import Split, task_stream
from crm.streams.stream import Stream
from crm.streams.task import Sample, Task, TaskStream


class NycTasks(Nyc, Split):
    """The airport-days of the New York flights."""

    clock: Clock = "scheduled"

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        return _by_day(super().dataset(data_dir), self, seed)


class AirlineTasks(Airline, Split):
    """The airport-days of a year of US flights."""

    clock: Clock = "scheduled"

    def dataset(self, data_dir: Path, seed: int = 0) -> Dataset:
        return _by_day(super().dataset(data_dir), self, seed)


def _by_day(flights: Dataset, split: Split, seed: int) -> Dataset:
    streams = {name: partial(_days, load, split, seed) for name, load in flights.streams.items()}
    return replace(flights, description=f"{flights.description}, a task per airport-day", streams=streams)


def _days(load: Callable[[], Stream], split: Split, seed: int) -> TaskStream:
    stream = load()
    days, firsts = np.unique(np.array(stream.starts, "M8[D]"), return_index=True)
    tasks = []
    for day, rows in zip(days, np.split(np.arange(len(stream.y)), stream.edges[firsts[1:]]), strict=True):
        if parts := split.parts(rows, seed, f"{stream.name} {day}"):
            train, probe, test = (Sample.of(stream.x[part], stream.y[part]) for part in parts)
            tasks.append(Task(str(day), train, probe, probe.x, test))
    return task_stream(stream.name, tasks, len(days), stream.classes or ())
