"""Streams, their steps, and which labels are revealed when.

Methods never see a `Stream`. They see the `Block`s that it cuts, which carry a label only in the batch
of the step where it is due.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from crm.core.arrays import Floats, Ints, Times, edges_of, parts_of
from crm.errors import CrmError

Feedback = Literal["immediate", "delayed"]
Label = int | float | str

UNLABELLED = -1  # in place of a class: such a row is predicted, and neither learned nor scored
BLOCK_CELLS = 1 << 20  # rows × (features + scores) in a block, which bounds the memory that a method needs


class Block(NamedTuple):
    """Consecutive steps of a stream: for each, the batch revealed just before it and the rows to predict.

    Rows and steps are numbered from the start of the stream. Edges are relative to the block.
    """

    first_step: int
    first_row: int
    edges: Ints  # of each step's rows in `x`
    x: Floats
    batch_edges: Ints  # of each step's batch in the four arrays below
    batch_x: Floats
    batch_y: Ints
    batch_rows: Ints
    batch_steps: Ints  # the step that each revealed row belongs to
    open_step: int  # later blocks reveal nothing from before this step ...
    open_row: int  # ... whose first row this is

    @property
    def steps(self) -> int:
        return len(self.edges) - 1


class Shape(NamedTuple):
    """What is known of a stream before it starts."""

    features: int
    classes: int


class Size(NamedTuple):
    """What the cost of running a method on a stream can be guessed from."""

    shape: Shape
    steps: int
    rows: int


@dataclass(frozen=True, eq=False)
class Stream:
    """Rows in time order, grouped into steps, none of which is empty."""

    name: str
    x: Floats  # (rows, features)
    y: Ints  # positions in `classes`, or UNLABELLED
    classes: Sequence[Label]
    edges: Ints  # of each step's rows
    starts: Times | None = None  # of each step
    known_at: Times | None = None  # of each row's label; NaT is never
    panel: str | None = None  # streams that share one are averaged in tables and figures

    @property
    def steps(self) -> int:
        return len(self.edges) - 1

    @property
    def shape(self) -> Shape:
        return Shape(self.x.shape[1], len(self.classes))

    @cached_property
    def digest(self) -> str:
        """SHA-256 of all that a result can depend on, apart from the name."""
        times = [t.astype("M8[us]").view(np.int64) for t in (self.starts, self.known_at) if t is not None]
        digest = hashlib.sha256(json.dumps([list(self.classes), self.x.shape, self.steps]).encode())
        for array in (self.x, self.y, self.edges, *times):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def due(self, feedback: Feedback) -> Ints:
        """For each row, the step just before which its label is revealed, or `steps` if there is none."""
        following = np.where(self.y == UNLABELLED, self.steps, parts_of(self.edges) + 1)
        if feedback == "immediate":
            return following
        if self.starts is None or self.known_at is None:
            raise CrmError("Delayed feedback needs data that says when each label is known.")
        # NaT sorts last, so a label with no time is due after the last step.
        return np.maximum(following, np.searchsorted(self.starts, self.known_at))

    def outstanding(self, feedback: Feedback) -> Ints:
        """The rows whose labels come after the last step."""
        coming = (self.due(feedback) == self.steps) & (self.y != UNLABELLED)
        if feedback == "delayed" and self.known_at is not None:
            coming &= ~np.isnat(self.known_at)
        return np.flatnonzero(coming)

    def blocks(
        self, feedback: Feedback, cuts: Sequence[int] | None = None, outputs: int = 1
    ) -> Iterator[Block]:
        """The stream in blocks. A new one starts at each step in `cuts`.

        By default they are as long as memory allows for `outputs` sets of scores.
        """
        step_of, due = parts_of(self.edges), self.due(feedback)
        order = np.argsort(due, kind="stable")
        batch_edges = edges_of(np.bincount(due, minlength=self.steps + 1))[:-1]
        still_open = np.append(
            step_of[order[: batch_edges[-1]]], step_of[self.outstanding(feedback)].min(initial=self.steps)
        )
        oldest_open = np.minimum.accumulate(still_open[::-1])[::-1]
        if cuts is None:
            cuts = step_of[
                :: max(1, BLOCK_CELLS // (self.shape.features + outputs * self.shape.classes))
            ].tolist()
        for start, stop in pairwise(sorted({0, *cuts, self.steps})):
            revealed = order[batch_edges[start] : batch_edges[stop]]
            open_step = min(stop, int(oldest_open[batch_edges[stop]]))
            yield Block(
                first_step=start,
                first_row=int(self.edges[start]),
                edges=self.edges[start : stop + 1] - self.edges[start],
                x=np.array(self.x[self.edges[start] : self.edges[stop]], np.float64, order="C"),
                batch_edges=batch_edges[start : stop + 1] - batch_edges[start],
                batch_x=np.ascontiguousarray(self.x[revealed], np.float64),
                batch_y=np.asarray(self.y[revealed], np.int64),
                batch_rows=revealed,
                batch_steps=step_of[revealed],
                open_step=open_step,
                open_row=int(self.edges[open_step]),
            )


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
