"""Why a row has its score: the columns whose blanking would move it most, in the table's own words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, Ints
from crm.features.columns import named
from crm.features.entities import ENTITY, FOLLOWED_NUMBERS
from crm.io.messages import counted
from crm.live.predictions import Cells
from crm.live.rows import Mask, Rows
from crm.live.state import ModelState
from crm.streams.labels import position_among
from crm.streams.stream import Label

REASONS = 3  # for each row, at most
SLIGHT = 0.02  # of the largest move, below which a column is no reason
MOST_CELLS = 1 << 22  # of the rows that are scored at once
LAST_LABELS, LAST_ROWS = 5, 30  # of an entity, that a reason speaks of
UNUSUAL = 2.0  # the factor by which a number must differ from an entity's median, to be named

Reasons = NDArray[np.object_]  # (rows, REASONS), with "" where a row has fewer


def no_reasons(rows: int) -> Reasons:
    return np.full((rows, REASONS), "", object)


def reason_columns(reasons: NDArray[Any]) -> Cells:
    return {f"reason_{place}": own.astype(object) for place, own in enumerate(reasons.T, 1)}


@dataclass(frozen=True)
class Explainer:
    """For a model of classes, as it stands.

    Attributes:
        state: The model's.
        positive: The class whose probability is the score. Without one, a row's likeliest.
        words: The text of each category's code.
    """

    state: ModelState
    positive: Label | None
    words: Mapping[float, str]

    def reasons_ahead(self, rows: Rows, groups: Sequence[str], revealed: Mask) -> Reasons:
        """For the arguments of `ModelState.look_ahead`."""
        return self.reasons(
            rows, lambda own: self.state.look_ahead(own, groups, revealed)[-1].answers, revealed
        )

    def reasons(self, rows: Rows, answer: Callable[[Rows], Floats], revealed: Mask) -> Reasons:
        """For `rows` whose probabilities `answer` gives, once the held rows' `revealed` labels are known."""
        columns, found, held = rows.x.shape[1], no_reasons(len(rows)), self.state.rows
        if not self._names:
            return found
        size = max(MOST_CELLS // ((columns + 1) * (columns + rows.answers.shape[1])), 1)
        pasts = {column: self._pasts(column, rows) for column in self._followed_entities}
        for start in range(0, len(rows), size):
            moves, classes = self._moves(rows[start : start + size], answer)
            for row, (own, label) in enumerate(zip(moves, classes, strict=True), start):
                for place, column in enumerate(np.argsort(-abs(own), kind="stable")[:REASONS]):
                    if abs(own[column]) > SLIGHT * abs(own).max():
                        said = self._cell(rows.x[row], column)
                        if column in pasts and not np.isnan(rows.x[row, column]):
                            past = pasts[column][rows.x[row, column]]
                            said = self._history(rows.x[row], held, past, revealed, label)
                        effect = "raises" if own[column] > 0 else "lowers"
                        found[row, place] = f"{self._names[column]}: {said} ({effect} the score)"
        return found

    def _moves(self, rows: Rows, answer: Callable[[Rows], Floats]) -> tuple[Floats, Ints]:
        """What each column adds to each row's score, and the class whose score that is."""
        size, columns = rows.x.shape
        variants = rows[np.repeat(np.arange(size), columns + 1)]
        for column in range(columns):
            variants.x[1 + column :: columns + 1, column] = np.nan
        answers = answer(variants).reshape(size, columns + 1, -1)
        classes = answers[:, 0].argmax(axis=1)
        if self.positive is not None:
            classes[:] = position_among(self.state.recipe.classes, self.positive)
        scores = answers[np.arange(size), :, classes]
        return scores[:, :1] - scores[:, 1:], classes

    @cached_property
    def _followed_entities(self) -> tuple[int, ...]:
        """The columns of the table's entities, unless none of the method's experts reads their histories."""
        layouts = [
            layout for lane in self.state.lanes[:1] for layout in lane.engine.assembly.layouts.values()
        ]
        inputs = [name for layout in layouts if layout.experts for name in layout.features]
        reads_them = any(name.startswith(ENTITY) for name in inputs)
        return self.state.recipe.outlook.entities if reads_them else ()

    @cached_property
    def _numbers(self) -> list[str]:
        return named(self.state.reader.kinds or {}, "number")

    @cached_property
    def _names(self) -> list[str]:
        return self._numbers + named(self.state.reader.kinds or {}, "category")

    def _cell(self, x: Floats, column: int) -> str:
        if column < len(self._numbers):
            return f"{x[column]:.10g}"
        return self.words.get(x[column], "its value")

    def _pasts(self, column: int, rows: Rows) -> dict[float, Ints]:
        """For each entity that `rows` have in a column, the positions of its earlier held rows."""
        held = self.state.rows
        codes, wanted = held.x[: held.position_of(self.state.steps), column], np.unique(rows.x[:, column])
        own = np.flatnonzero(np.isin(codes, wanted))
        own = own[np.argsort(codes[own], kind="stable")]
        starts, stops = (codes[own].searchsorted(wanted, side) for side in ("left", "right"))
        return {code: own[start:stop] for code, start, stop in zip(wanted, starts, stops, strict=True)}

    def _history(self, x: Floats, held: Rows, past: Ints, revealed: Mask, label: int) -> str:
        """What the held rows `past` say of the entity of the row `x`."""
        if not len(past):
            return "it has no recent rows"
        known = past[revealed[past]]
        labels = held.y[known[np.argsort(held.due[known], kind="stable")][-LAST_LABELS:]]
        classes: list[Any] = self.state.recipe.classes or []
        said = f"{(labels == label).sum()} of its last {len(labels)} labels were {classes[label]}"
        if len(labels) == 1:
            said = f"its only label was {classes[labels[0]]}"
        elif not len(labels):
            said = f"it has {counted(len(past), 'earlier row')} and no label yet"
        return ", and ".join([said, *self._unusual_numbers(x, held.x[past[-LAST_ROWS:]])])

    def _unusual_numbers(self, x: Floats, earlier: Floats) -> list[str]:
        entities = self.state.recipe.outlook.entities
        followed = [at for at in range(len(self._numbers)) if at not in entities][:FOLLOWED_NUMBERS]
        said = []
        for column in followed:
            values = np.sort(earlier[~np.isnan(earlier[:, column]), column])
            usual = values[len(values) // 2] if len(values) else 0.0
            if usual > 0 and (x[column] > UNUSUAL * usual or x[column] < usual / UNUSUAL):
                said.append(f"{self._numbers[column]} is {x[column]:.10g} against its usual {usual:.10g}")
        return said
