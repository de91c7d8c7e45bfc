"""From the stand-ins of format 1's models to today's header and arrays."""

from typing import Any

import numpy as np

from crm.engine.state import Arrays
from crm.features.columns import code_of
from crm.features.scaling import SQUARES
from crm.learners.plugin import pickled
from crm.live.format1.engines import Converter, open_rows
from crm.live.format1.unpickling import unpickled
from crm.live.lane import Lane
from crm.live.recipe import Recipe
from crm.live.tickets import Tickets, Waiting

NAMES = {
    "NoChange": "no-change",
    "NearestMean": "nearest-mean",
}  # the others are their classes' in lower case


def converted(content: bytes, table: dict[str, Any] | None, plugins: bool) -> tuple[dict[str, Any], Arrays]:
    """Today's header and arrays. A file has one model, or one for each group of a table.

    Args:
        content: The file's pickle.
        table: Its header's keys for reading a table.
        plugins: Whether the pickle may import any.
    """
    models = unpickled(content, plugins)
    name, first = next(iter(models.items()))
    method, learner, arrays = _as_written(first._method), _as_written(first._learner), {}
    if plugin := learner.get("plugin"):
        learner, arrays["options/pickle"] = plugin["path"], pickled(plugin.get("options", {}))
    keys = {"loss": "absolute", "scale": first._scale, "patience": first._tickets._patience, "name": name}
    keys |= {"classes": first.classes, "method": method, "learner": learner, "seed": [*map(int, first._seed)]}
    recipe = Recipe.restored(keys | {"from_format_1": "auto" in method}, arrays, plugins)
    started = {name: model for name, model in models.items() if model._running}
    for at, model in enumerate(started.values()):
        arrays |= _lane(recipe, model).arrays(f"lane {at}")
    groups = list(started) if table and "group" in table["keys"] else [""] * len(started)
    header = recipe.saved()[0] | {"features": first._kinds or first._names, "groups": groups, "group": ""}
    tickets = max((model._tickets for model in models.values()), key=lambda tickets: tickets.rows)
    return {"model": header, "table": table}, arrays | _tickets(tickets).arrays("tickets")


def _as_written(options: Any) -> Any:
    kind, values = options.arguments
    return {NAMES.get(kind.kind, kind.kind.lower()): values}


def _tickets(old: Any) -> Tickets:
    tickets = Tickets(old._patience)
    tickets.steps, tickets.rows = old.steps, old.rows
    tickets.expired, tickets.last_expired = old.expired, old._last_expired
    for ticket, step in old._waiting.items():
        missing = bytearray(row in step.unlabelled for row in range(len(step.x)))
        tickets.waiting[ticket] = Waiting(step.first_row, [0] * len(missing), missing, sum(missing))
    return tickets


def _lane(recipe: Recipe, model: Any) -> Lane:
    (encoder, engine), tickets = model._running, model._tickets
    lane = Lane(recipe.engine(encoder.kinds))
    lane.engine.steps, lane.batch = tickets.steps, [(row, label) for row, _, label, _ in tickets._batch]
    waiting = {row: (step, x) for row, step, _, x in tickets._batch}
    for step, own in tickets._waiting.items():
        waiting |= {own.first_row + at: (step, own.x[at]) for at in own.unlabelled}
    rows = sorted(waiting)

    inputs = lane.engine.inputs.state
    inputs.encoder.moments[:, : SQUARES + 1] = np.transpose(encoder.moments)
    for owners, slots in zip(inputs.encoder.owners, encoder.slots.values(), strict=True):
        owners[: len(slots)] = [code_of(value) for value in slots]
    lane.engine.inputs.state = inputs._replace(open=open_rows(rows, (waiting[row][1] for row in rows)))
    Converter(lane.engine.assembly.stages, {row: waiting[row][0] for row in rows}, tickets.rows).engine(
        engine
    )
    return lane
