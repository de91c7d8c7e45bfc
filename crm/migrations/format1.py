"""From a model of format 1, which is a pickle, to the header and arrays of format 2."""

import pickle
from typing import Any

import numpy as np

from crm.engine.state import Arrays
from crm.features.columns import code_of
from crm.migrations.format1_engines import Converter, flattened, open_rows
from crm.migrations.unpickling import unpickled

NAMES = {
    "NoChange": "no-change",
    "NearestMean": "nearest-mean",
}  # the others are their classes' in lower case
OWN_SLOTS, MOMENTS = 24, 21  # as format 2 has them


def as_format_2(header: dict[str, Any], content: bytes, plugins: bool) -> tuple[dict[str, Any], Arrays]:
    """A file has one model, or one for each group of a table. Their steps and rows are counted on.

    Args:
        header: The file's.
        content: Its pickle.
        plugins: Whether the pickle may import any.
    """
    models, table = unpickled(content, plugins), header["table"]
    name, first = next(iter(models.items()))
    started = {name: model for name, model in models.items() if model._running}
    grouped = bool(table) and "group" in table["keys"]
    method, learner = _as_written(first._method), _as_written(first._learner)
    arrays: Arrays = {}
    if plugin := learner.get("plugin"):
        learner = plugin["path"]
        arrays["options/pickle"] = np.frombuffer(pickle.dumps(plugin.get("options", {})), np.uint8)
    model = {
        "classes": first.classes,
        "method": method,
        "learner": learner,
        "loss": "absolute",
        "scale": first._scale,
        "patience": first._tickets._patience,
        "name": name,
        "seed": [*map(int, first._seed)],
        "from_format_1": "auto" in method,
        "features": first._kinds or first._names,
        "groups": list(started) if grouped else [""] * len(started),
        "group": "",
    }
    steps, rows, tickets, lanes, missing = 0, 0, [], list[int](), list[bool]()
    for lane, own in enumerate(started.values()):
        arrays |= flattened({f"lane {lane}": _lane(own, rows)})
        for ticket, step in own._tickets._waiting.items():
            tickets.append((steps + ticket, rows + step.first_row, len(step.x)))
            lanes += [lane] * len(step.x)
            missing += [row in step.unlabelled for row in range(len(step.x))]
        steps, rows = steps + own._tickets.steps, rows + own._tickets.rows
    expired = sum(own._tickets.expired for own in models.values())
    arrays["tickets/counts"] = np.array([steps, rows, expired, first._tickets._last_expired])
    arrays["tickets/open"] = np.array(tickets, np.int64).reshape(-1, 3)
    arrays["tickets/lanes"], arrays["tickets/missing"] = (
        np.array(lanes, np.int64),
        np.array(missing, np.uint8),
    )
    return {"model": model, "table": table}, arrays


def _as_written(options: Any) -> Any:
    kind, values = options.arguments
    return {NAMES.get(kind.kind, kind.kind.lower()): values}


def _lane(model: Any, first_number: int) -> dict[str, Any]:
    (encoder, engine), tickets = model._running, model._tickets
    waiting = {row: (step, x) for row, step, _, x in tickets._batch}
    for step, own in tickets._waiting.items():
        waiting |= {own.first_row + at: (step, own.x[at]) for at in own.unlabelled}
    rows = sorted(waiting)
    moments = np.zeros((len(encoder.moments[0]), MOMENTS))
    moments[:, :3] = np.transpose(encoder.moments)
    owners = np.full((len(encoder.slots), OWN_SLOTS), -1.0)
    for own, slots in zip(owners, encoder.slots.values(), strict=True):
        own[: len(slots)] = [code_of(value) for value in slots]
    features = len(moments) + (OWN_SLOTS + 8) * len(owners)
    converter = Converter({row: waiting[row][0] for row in rows}, first_number, features, len(model.classes))
    labels = [(first_number + row, label, -np.inf) for row, _, label, _ in tickets._batch]
    return converter.engine(engine) | {
        "steps": np.array(tickets.steps),
        "labels.": np.reshape(labels, (-1, 3)),  # the dot tells it from the stage of that name
        "inputs": {
            "encoder": {"moments": moments, "owners": owners},
            "open": open_rows(converter.numbers, (waiting[row][1] for row in rows)),
        },
    }
