"""Streams, their steps, and which labels are revealed when.

Methods never see a `Stream`. They see the `Block`s that it cuts, which carry a label only in the batch
of the step where it is due.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints, Times, parts_of
from crm.engine.blocks import Block, Shape
from crm.engine.targets import Classes, Loss, Numbers
from crm.errors import CrmError
from crm.streams.outlook import ONE_STEP, Outlook

Feedback = Literal["immediate", "delayed"]
Label = int | float | str
Scale = Literal["running", "robust", "none"]

UNLABELLED = -1  # in place of a class: such a row is predicted, and neither learned nor scored


class Reveals(NamedTuple):
    """Labels, each with the step just before which it is revealed and the number of its row."""

    steps: Ints
    rows: Ints
    y: Floats

    def between(self, start: int, stop: int) -> "Reveals":
        """Those of some steps, which are then counted from `start`."""
        own = (start <= self.steps) & (self.steps < stop)
        return Reveals(self.steps[own] - start, self.rows[own], self.y[own])


@dataclass(frozen=True, eq=False)
class Stream:
    """Rows in time order, grouped into steps, none of which is empty."""

    name: str
    x: Floats  # (rows, columns): numbers, and then the codes of categories; NaN is missing
    y: NDArray[Any]  # positions in `classes` or UNLABELLED; without classes, numbers or NaN
    classes: Sequence[Label] | None
    edges: Ints  # of each step's rows
    starts: Times | None = None  # of each step
    known_at: Times | None = None  # of each row's label; NaT is never
    panel: str | None = None  # streams that share one are averaged in tables and figures
    categories: int = 0  # how many of the columns hold them
    scale: Scale = "none"
    loss: Loss = "absolute"  # for numbers
    times: Times | None = None  # of each row; by default its step's start
    groups: Ints | None = None  # of each row, numbered in the order in which they appear
    group_names: Sequence[str] = ()
    earliest: Ints | None = None  # the first step that may see each row's label; by default the next
    whole_numbers: bool = False  # whether its times only count steps, and must not be shown as dates
    warm_up: int = 0  # the first rows, which are learned from and not judged
    immature: int = 0  # the last rows, which are not judged since the quick labels among them mislead
    outlook: Outlook = ONE_STEP
    origins: Ints | None = None  # with a horizon, the steps before which all rows up to the next are forecast

    @property
    def steps(self) -> int:
        return len(self.edges) - 1

    @property
    def shape(self) -> Shape:
        target = Numbers(self.loss == "squared") if self.classes is None else Classes(len(self.classes))
        return Shape(self.x.shape[1] - self.categories, self.categories, target)

    @property
    def nbytes(self) -> int:
        return self.x.nbytes + 3 * self.y.nbytes

    @property
    def labelled(self) -> NDArray[np.bool_]:
        return has_label(self.y)

    @property
    def judged(self) -> NDArray[np.bool_]:
        """Which rows count in a result's measures."""
        return self.labelled & is_judged(len(self.y), self.warm_up, self.immature)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of all that a result can depend on, apart from the name."""
        times = [t.astype("M8[us]").view(np.int64) for t in (self.starts, self.known_at) if t is not None]
        head: list[Any] = [
            self.loss if self.classes is None else list(self.classes),
            self.x.shape,
            self.steps,
        ]
        if self.categories or self.scale != "none":
            head += [self.categories, self.scale]
        head += self.group_names
        if self.warm_up:
            head.append(self.warm_up)
        if self.immature:
            head.append({"immature": self.immature})
        if self.outlook != ONE_STEP:
            head.append([*self.outlook, None if self.origins is None else self.origins.tolist()])
        digest = hashlib.sha256(json.dumps(head).encode())
        for array in (self.x, self.y, self.edges, *times, self.times, self.groups, self.earliest):
            digest.update(b"" if array is None else array.tobytes())
        return digest.hexdigest()

    def due(self, feedback: Feedback) -> Ints:
        """For each row, the step just before which its label is revealed, or `steps` if there is none."""
        following = parts_of(self.edges) + 1 if self.earliest is None else self.earliest
        following = np.where(self.labelled, following, self.steps)
        if feedback == "immediate":
            return following
        if self.starts is None or self.known_at is None:
            raise CrmError("Delayed feedback needs data that says when each label is known.")
        # NaT sorts last, so a label with no time is due after the last step.
        return np.maximum(following, np.searchsorted(self.starts, self.known_at))

    def between(self, start: int, stop: int) -> "Stream":
        """Some of the steps, with all that `blocks` needs of them."""
        own = slice(*self.edges[[start, stop]])
        return Stream(
            name=self.name,
            x=self.x[own],
            y=self.y[own],
            classes=self.classes,
            edges=self.edges[start : stop + 1] - own.start,
            starts=None if self.starts is None else self.starts[start:stop],
            categories=self.categories,
            times=None if self.times is None else self.times[own],
            groups=None if self.groups is None else self.groups[own],
        )

    def as_one_step(self) -> "Stream":
        """Its rows keep their times."""
        return replace(self, edges=self.edges[[0, -1]], starts=None, times=times_of(self))

    def blocks(self, rows: Ints, reveals: Reveals, size: int, first_step: int) -> Iterator[Block]:
        """The stream in blocks of about `size` rows. A larger step is a block of its own.

        `rows` numbers the rows. `reveals` may hold labels of earlier rows.
        """
        order = np.lexsort((reveals.rows, reveals.steps)) if (np.diff(reveals.rows) < 0).any() else None
        order = np.argsort(reveals.steps, kind="stable") if order is None else order
        batch_edges = np.searchsorted(reveals.steps[order], np.arange(self.steps + 1))
        marks = np.searchsorted(self.edges, np.arange(0, len(self.y), size), "right") - 1
        huge = np.flatnonzero(np.diff(self.edges) > size)
        times, features = self._seconds(), self.shape.features
        for start, stop in pairwise(
            sorted({*marks.tolist(), *huge.tolist(), *(huge + 1).tolist(), self.steps})
        ):
            own, revealed = slice(*self.edges[[start, stop]]), order[batch_edges[start] : batch_edges[stop]]
            count = own.stop - own.start
            yield Block(
                first_step=first_step + start,
                continues=False,
                edges=self.edges[start : stop + 1] - own.start,
                rows=np.array(rows[own], np.int64),
                raw=np.array(self.x[own], np.float64, order="C"),
                x=np.empty((count, features)),
                times=times[own],
                groups=np.zeros(count, np.int64)
                if self.groups is None
                else self.groups[own].astype(np.int64),
                batch_edges=batch_edges[start : stop + 1] - batch_edges[start],
                batch_rows=reveals.rows[revealed].astype(np.int64, copy=False),
                batch_y=reveals.y[revealed].astype(np.float64, copy=False),
                batch_x=np.empty((len(revealed), features)),
            )

    def _seconds(self) -> Floats:
        times = times_of(self)
        return np.full(len(self.y), np.nan) if times is None else seconds(times)


def times_of(stream: Stream) -> Times | None:
    """The time of each row."""
    if stream.times is None and stream.starts is not None:
        return stream.starts[parts_of(stream.edges)]
    return stream.times


def is_judged(rows: int, warm_up: int, immature: int) -> NDArray[np.bool_]:
    """Which of so many rows lie between the first, of the warm-up, and the last, which are immature."""
    positions = np.arange(rows)
    return (positions >= warm_up) & (positions < rows - immature)


def has_label(y: NDArray[Any]) -> NDArray[np.bool_]:
    """Which rows have one. Numbers are floats or NaN, and classes are whole positions or UNLABELLED."""
    return np.asarray(~np.isnan(y) if y.dtype.kind == "f" else y != UNLABELLED)


def seconds(times: Times) -> Floats:
    """Seconds since 1970, with NaN for NaT."""
    return np.asarray((times.astype("M8[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def steps_by_time(times: Times, slot: np.timedelta64 | None = None) -> tuple[Ints, Times]:
    """The edges and starts of the steps of sorted `times`: slots counted from 1970, or else equal times.

    >>> times = np.array(["2024-03-01T00:01", "2024-03-01T00:09", "2024-03-01T00:35"], "M8[m]")
    >>> edges, starts = steps_by_time(times, np.timedelta64(10, "m"))
    >>> edges.tolist(), [str(start) for start in starts]
    ([0, 2, 3], ['2024-03-01T00:00', '2024-03-01T00:30'])
    """
    if slot is not None:
        times = times - (times - np.datetime64(0, "D")) % slot
    firsts = np.flatnonzero(np.append(True, times[1:] != times[:-1]))
    return np.append(firsts, len(times)), times[firsts]
