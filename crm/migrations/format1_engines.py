"""From the stand-ins of format 1's engines to the arrays of format 2, as a tree of their names."""

import pickle
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, edges_of, with_room
from crm.engine.state import Arrays

Tree = dict[str, Any]  # whose leaves are arrays

HISTORIES = (1, 5, 20)  # of `auto`'s experts on label shares
SHARES = [f"shares {history}" for history in HISTORIES]
STEADY = ("slow sgd", "adagrad", "neighbours", "network")
SINGLES = ("slow sgd", "adagrad", "sgd", "fast sgd", "nearest-mean")
SAMPLE = 64  # histories, from which its last router takes its thresholds


def flattened(tree: Tree) -> Arrays:
    found: Arrays = {}
    for name, part in tree.items():
        inner = {f"{name}/{own}": a for own, a in flattened(part).items()} if isinstance(part, dict) else None
        found |= {name.rstrip("."): np.asarray(part)} if inner is None else inner
    return found


def open_rows(numbers: Sequence[int], values: Iterable[NDArray[Any]], dtype: type = np.float64) -> Tree:
    vectors = [np.ravel(vector) for vector in values]
    edges = edges_of(np.array([len(vector) for vector in vectors], np.int64))
    flat: NDArray[Any] = np.concatenate([np.zeros(0), *vectors]).astype(dtype)
    entries = np.column_stack([np.array(numbers, np.int64), edges[:-1], edges[1:]])
    return {"entries": entries, "values": flat, "used": [len(numbers), len(flat), 0]}


def _layout(experts: Iterable[str]) -> list[str]:
    """What a stage listens to, by which a later `auto` can tell whether it still fits."""
    return ["version: 1", *(f"expert: {name}" for name in experts)]


def _item(backlog: Any, position: Any) -> Any:
    return backlog.items[position - backlog.start]


def _flat(distance: Any, history: Any) -> Floats:
    if distance.kind == "Bottleneck":
        return np.concatenate([[len(rows) for rows in history], *(rows.ravel() for rows in history)])
    if distance.kind == "PluginDistance":
        x, y, recent, _ = history.arguments
        rows = np.column_stack([np.vstack([x, recent]), np.append(y, np.zeros(len(recent)))])
        return np.append(len(y), rows)
    return np.ravel(history)


def _histories(distance: Any, histories: Iterable[Any]) -> Tree:
    vectors = [_flat(distance, history) for history in histories]
    edges = np.cumsum([0, *map(len, vectors)])[: None if vectors else 0]
    return {"values": np.concatenate([np.zeros(0), *vectors]), "edges": edges, "number": [len(vectors)]}


def _recent(length: int, parts: Iterable[tuple[Floats, Any]]) -> Tree:
    rows, ends = (
        [np.column_stack([x, np.broadcast_to(y, len(x))]) for x, y in parts],
        np.zeros(length, np.int64),
    )
    ends[-len(rows) :] = np.cumsum([len(part) for part in rows])
    return {"rows": np.vstack(rows).astype(float), "ends": ends}


@dataclass
class Converter:
    steps: Mapping[int, int]  # of each open row, in their order
    first_number: int  # that the rows get
    features: int
    classes: int

    @property
    def numbers(self) -> list[int]:
        return [self.first_number + row for row in self.steps]

    def engine(self, old: Any) -> Tree:
        match old.kind:
            case "_MajorityEngine":
                return {"labels": {"counts": old._counts * 1.0}}
            case "_NoChangeEngine":
                counts = {"counts": np.eye(self.classes)[old._latest], "misses": np.zeros(self.classes)}
                return {"labels": counts | {"record": np.zeros(2), "predictions": open_rows([], [])}}
            case "_SingleEngine":
                return {"learner 0": self._pool(old._pools[0], 1)}
            case "_MacroEngine":
                pool = self._pool(old._pools[0], old._router.models)
                return {"router": self._routing(old._router), "learner 0": pool}
            case "_SelectingEngine":
                (selector,) = old._selectors
                record = {"losses": selector._errors * 1.0, "revealed": [selector._revealed]}
                predictions = self._open(selector._predictions)
                return self.engine(old._engine) | {"selector 0": record | {"predictions": predictions}}
            case "_WermEngine":
                return {"learner 0": self._werm(old)}
            case _:
                return self._experts(old._experts) | {"stacks": self._stacks(old)}

    def _open(self, backlog: Any, dtype: type = np.float64) -> Tree:
        return open_rows(self.numbers, (_item(backlog, row) for row in self.steps), dtype)

    def _past(self, old: Any) -> Tree:
        """What a distance keeps of the latest steps."""
        if old.kind == "LabelShare":
            shares = old._recent[-1] / max(old._recent[-1].sum(), 1)
            return {"history": shares, "counts": old._recent.astype(np.int64), "batches": [old._batches]}
        if old.kind == "Window":
            return {"history": old._recent.ravel(), "sums": np.zeros(self.features), "rows": [0]}
        if old.kind == "Bottleneck":
            labelled = ((np.vstack(own), np.repeat(range(len(own)), [*map(len, own)])) for own in old._recent)
            batches = _recent(old._recent.maxlen, labelled)
            history = _flat(old, [*map(np.vstack, zip(*old._recent, strict=True))])
            history = with_room(history, self.classes + batches["rows"].size)
            return {"history": history, "batches": batches, "places": np.zeros(self.classes, np.int64)}
        batches = _recent(old._batches.maxlen, old._batches)
        steps = _recent(old._steps.maxlen, ((x, 0) for x in old._steps))
        history = np.zeros(1 + batches["rows"].size + steps["rows"].size)
        return {"history": history, "used": np.zeros(1), "batches": batches, "steps": steps}

    def _pool(self, old: Any, size: int) -> Tree:
        if old.kind == "CompiledPool":
            hypotheses, memories, *_ = old.models.arguments
            pool = {"hypotheses": hypotheses, "memories": memories, "started": [size]}
        elif old.kind == "VwPool":
            pool = {str(at): np.frombuffer(saved, np.uint8) for at, saved in enumerate(old.state[2])}
        elif old.kind == "SubroutinePool":
            pool = {str(at): self._subroutine(model) for at, model in enumerate(old._models)}
        else:
            models = list(zip(old.models, old.taught, strict=True))
            pool = {"pickle": np.frombuffer(pickle.dumps(models), np.uint8)}
        return {"pool": pool, "moments": np.zeros(0)}

    def _subroutine(self, old: Any) -> Tree:
        """An attribute that is missing still had its class's default."""
        own, (hypotheses, memories, *_) = vars(old), old._output.arguments
        x, y = np.zeros((0, self.features)), np.zeros(0)
        if old.kind == "Erm" and "_rows" in own:
            x, y = own["_rows"]
        model = {
            "hypothesis": hypotheses[0],
            "memory": memories[0],
            "hypotheses": hypotheses[:0],
            "memories": memories[:0],
            "total": np.zeros_like(hypotheses[0]),
            "errors": np.zeros(0),
            "x": np.vstack([x, *(row for row, _ in old._unread)]),
            "y": np.append(y, [label for _, label in old._unread]).astype(float),
        }
        model["counts"] = [len(model["y"]), len(y), own["_rows"] if "_last" in own else len(y)]
        if "_last" in own:
            (model["hypotheses"], model["memories"]), model["total"] = old._last.arguments[:2], old._total
        if "_iterates" in own:  # format 2 has the model's start before them, which only its first row needs
            model["hypotheses"], model["memories"] = (
                np.vstack([a[:1], a]) for a in old._iterates.arguments[:2]
            )
            model["errors"] = old._errors.astype(float)
        return model

    def _routing(self, old: Any) -> Tree:
        *models, sizes, _ = old._pool.arguments
        spans = ((_item(old._edges, step), _item(old._edges, step + 1)) for step in self.steps.values())
        return {
            "past": self._past(old._distance),
            "thresholds": old._thresholds,
            "anchors": _histories(old._distance, old._anchors),
            "models": np.column_stack(models)[: old.models],
            "sizes": sizes,
            "close": open_rows(
                self.numbers, (_item(old._members, np.arange(*own)) for own in spans), np.int64
            ),
        }

    def _werm(self, old: Any) -> Tree:
        cells, (terms,), distance = old._cells, old._terms, old._distance
        x, y, rows, earlier, latest = terms._store.arguments
        touched = {cell: at for at, cell in enumerate(cells._recent.values(), 1)}
        times = [touched.get(cell, 0) for cell in cells._ids]
        origins = (_flat(distance, _item(old._histories, step)) for step in self.steps.values())
        hypotheses, memories, *_ = old._solutions[0].arguments
        return {
            "past": self._past(distance),
            "origins": open_rows(self.numbers, origins),
            "store": {
                "histories": _histories(distance, cells._histories),
                "cells": np.column_stack([latest, cells._ids, times]).astype(np.int64),
                "x": x,
                "y": y * 1.0,
                "rows": rows,
                "earlier": earlier,
                "counts": [terms._size, cells._founded, len(touched), len(touched), len(cells._old)],
            },
            "hypotheses": hypotheses,
            "memories": memories,
        }

    def _experts(self, old: Any) -> Tree:
        def layers(network: Any) -> Tree:
            return dict(
                zip(("inner", "outer", "inner_squares", "outer_squares"), network.arguments, strict=False)
            )

        *singles, neighbours, network = old._singles
        window, inputs, context = old._context
        found: Tree = {name: self._pool(pool, 1) for name, pool in zip(SINGLES, singles, strict=True)}
        for name, distance in zip(SHARES, old._shares, strict=True):
            found[name] = {"past": self._past(distance)}
        found["neighbours"] = dict(zip(("x", "y", "seen"), neighbours.arguments, strict=False))
        found["network"] = {"network": layers(network)}
        found["context network"] = {
            "network": layers(context),
            "layout": _layout(SHARES),
            "before": self._past(window),
            "open": self._open(inputs._rows, np.float32),
        }
        for name, (router, pools) in zip([*map(str, HISTORIES), "window"], old._grids, strict=True):
            found[f"macro {name}"] = self._quantiles(router) if name == "window" else self._routing(router)
            for learner, pool in zip(("sgd", "adagrad"), pools, strict=False):
                found[f"macro {name} {learner}"] = self._pool(pool, router.models)
        return found

    def _quantiles(self, old: Any) -> Tree:
        sample = np.zeros((SAMPLE, self.features))
        sample[: len(old._sample)] = np.reshape(old._sample, (-1, self.features))
        counts = [len(old._sample), old._review, old._steps]
        return {"routing": self._routing(old), "sample": sample, "counts": counts}

    def _stacks(self, old: Any) -> Tree:
        """The stack without MACRO is new, and starts from the weights of the full one."""
        stacks = [old._steady_stack.arguments, old._stack.arguments, old._stack.arguments]
        plain = [*SHARES, *SINGLES, "neighbours", "network", "context network"]
        pools = [f"{history} {learner}" for history in HISTORIES for learner in ("sgd", "adagrad")]
        macro = [f"macro {pool} {size}" for pool in [*pools, "window sgd"] for size in ("narrow", "wide")]
        heeded = {"steady": STEADY, "plain": plain, "full": plain + macro}
        experts = [f"{one} for {own} stack" for one in plain + macro for own in heeded if one in heeded[own]]
        return {
            "layout": _layout(experts),
            "weights": np.vstack([stack[0] for stack in stacks]),
            "squares": np.vstack([stack[1] for stack in stacks]),
            "open": self._open(old._opinions._rows, np.float32),
        }
