"""From the stand-ins of format 1's engines to the states of today's stages."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from crm.core.arrays import Floats, edges_of, with_room
from crm.distances.recent import RecentRows
from crm.engine.buffers import OpenRows, Ragged
from crm.engine.stages import Stage
from crm.learners.plugin import pickled
from crm.methods.auto.leader import FIRST_NEW_ROW, LAST_BATCH, LONGEST_SILENCE
from crm.methods.auto.online import HISTORIES, SHARES, SINGLES
from crm.methods.weighting import AGED


def open_rows(rows: Sequence[int], values: Iterable[NDArray[Any]], dtype: type = np.float64) -> OpenRows:
    vectors = [np.ravel(vector) for vector in values]
    edges = edges_of(np.array([len(vector) for vector in vectors], np.int64))
    entries = np.column_stack([np.array(rows, np.int64), edges[:-1], edges[1:]])
    flat: NDArray[Any] = np.concatenate([np.zeros(0), *vectors]).astype(dtype)
    return OpenRows(entries, flat, np.array([len(rows), len(flat), 0]))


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


def _recent(fresh: RecentRows, parts: Iterable[tuple[Floats, Any]]) -> RecentRows:
    rows = [np.column_stack([x, np.broadcast_to(y, len(x))]) for x, y in parts]
    fresh.ends[-len(rows) :] = np.cumsum([len(part) for part in rows])
    return fresh._replace(rows=np.vstack(rows))


def _past(fresh: Any, old: Any) -> Any:
    if old.kind == "LabelShare":
        fresh.counts[:], fresh.batches[0] = old._recent, old._batches
        fresh.history[:] = old._recent[-1] / max(old._recent[-1].sum(), 1)
    elif old.kind == "Window":
        fresh.history[:] = old._recent.ravel()
    elif old.kind == "Bottleneck":
        labelled = ((np.vstack(sets), np.repeat(range(len(sets)), [*map(len, sets)])) for sets in old._recent)
        batches, history = _recent(fresh.batches, labelled), [*map(np.vstack, zip(*old._recent, strict=True))]
        room = len(fresh.places) + batches.rows.size
        return fresh._replace(batches=batches, history=with_room(_flat(old, history), room))
    else:
        batches, steps = (
            _recent(fresh.batches, old._batches),
            _recent(fresh.steps, ((x, 0) for x in old._steps)),
        )
        return fresh._replace(
            batches=batches, steps=steps, history=np.zeros(1 + batches.rows.size + steps.rows.size)
        )
    return fresh


def _subroutine(fresh: dict[str, Any], old: Any) -> dict[str, Any]:
    """An attribute that is missing still had its class's default."""
    own, (hypotheses, memories, *_) = vars(old), old._output.arguments
    model = fresh | {"hypothesis": hypotheses[0], "memory": memories[0]}
    x, y = own["_rows"] if old.kind == "Erm" and "_rows" in own else (fresh["x"], fresh["y"])
    model["x"] = np.vstack([x, *(row for row, _ in old._unread)])
    model["y"] = np.append(y, [label for _, label in old._unread]).astype(float)
    model["counts"][:] = len(model["y"]), len(y), own["_rows"] if "_last" in own else len(y)
    if "_last" in own:
        (model["hypotheses"], model["memories"]), model["total"] = old._last.arguments[:2], old._total
    if "_iterates" in own:  # today they follow the model's start, which only its first row needs
        model["hypotheses"], model["memories"] = (np.vstack([a[:1], a]) for a in old._iterates.arguments[:2])
        model["errors"] = old._errors.astype(float)
    return model


@dataclass
class Converter:
    stages: Mapping[str, Stage]
    steps: Mapping[int, int]  # of each open row, in their order
    rows: int  # so far

    def engine(self, old: Any) -> None:
        match old.kind:
            case "_MajorityEngine":
                self.stages["labels"].state.counts[:] = old._counts
            case "_NoChangeEngine":
                self.stages["labels"].state.counts[old._latest] = 1
            case "_SingleEngine":
                self._pool("learner 0", old._pools[0], 1)
            case "_MacroEngine":
                self.stages["router"].state = self._routing(self.stages["router"].state, old._router)
                self._pool("learner 0", old._pools[0], old._router.models)
            case "_SelectingEngine":
                (selector,) = old._selectors
                self._change("selector 0", predictions=self._open(selector._predictions))
                self._change(
                    "selector 0", losses=selector._errors * 1.0, revealed=np.array([selector._revealed])
                )
                self.engine(old._engine)
            case "_WermEngine":
                self._werm(old)
            case _:
                self._experts(old._experts)
                self._stacks(old)

    def _change(self, name: str, **fields: Any) -> None:
        self.stages[name].state = self.stages[name].state._replace(**fields)

    def _open(self, backlog: Any, dtype: type = np.float64) -> OpenRows:
        return open_rows(list(self.steps), (_item(backlog, row) for row in self.steps), dtype)

    def _pool(self, name: str, old: Any, size: int) -> None:
        pool = self.stages[name].state.pool
        if old.kind == "CompiledPool":
            hypotheses, memories, *_ = old.models.arguments
            self._change(
                name, pool=pool._replace(hypotheses=hypotheses, memories=memories, started=np.array([size]))
            )
        elif old.kind == "VwPool":
            pool.restore(
                {f"/{at}": np.frombuffer(saved, np.uint8) for at, saved in enumerate(old.state[2])}, ""
            )
        elif old.kind == "SubroutinePool":
            pool.models = [_subroutine(pool.fresh(), model) for model in old._models]
        else:
            pool.restore({"/pickle": pickled(list(zip(old.models, old.taught, strict=True)))}, "")

    def _routing(self, fresh: Any, old: Any) -> Any:
        *models, sizes, _ = old._pool.arguments
        spans = ((_item(old._edges, step), _item(old._edges, step + 1)) for step in self.steps.values())
        close = (_item(old._members, np.arange(*span)) for span in spans)
        return fresh._replace(
            past=_past(fresh.past, old._distance),
            thresholds=old._thresholds,
            anchors=Ragged.of(*(_flat(old._distance, anchor) for anchor in old._anchors)),
            models=np.column_stack(models)[: old.models],
            sizes=sizes,
            close=open_rows(list(self.steps), close, np.int64),
        )

    def _werm(self, old: Any) -> None:
        state, cells, (terms,), distance = (
            self.stages["learner 0"].state,
            old._cells,
            old._terms,
            old._distance,
        )
        x, y, rows, earlier, latest = terms._store.arguments
        touched = {cell: at for at, cell in enumerate(cells._recent.values(), 1)}
        store = state.store._replace(
            histories=Ragged.of(*(_flat(distance, history) for history in cells._histories)),
            cells=np.column_stack(
                [latest, cells._ids, [touched.get(cell, AGED) for cell in cells._ids]]
            ).astype(np.int64),
            x=x,
            y=y * 1.0,
            rows=rows,
            earlier=earlier,
            counts=np.array([terms._size, cells._founded, len(touched), len(touched), len(cells._old)]),
        )
        origins = open_rows(
            list(self.steps), (_flat(distance, _item(old._histories, s)) for s in self.steps.values())
        )
        hypotheses, memories, *_ = old._solutions[0].arguments
        self._change("learner 0", past=_past(state.past, distance), store=store, origins=origins)
        self._change("learner 0", hypotheses=hypotheses, memories=memories)

    def _experts(self, old: Any) -> None:
        for name, distance in zip(SHARES, old._shares, strict=True):
            _past(self.stages[name].state.past, distance)
        *singles, neighbours, network = old._singles
        for name, pool in zip(SINGLES, singles, strict=True):
            self._pool(name, pool, 1)
        self._change("neighbours", **dict(zip(("x", "y", "seen"), neighbours.arguments, strict=False)))
        window, inputs, context = old._context
        _past(self.stages["context network"].state.before, window)
        self._change("context network", open=self._open(inputs._rows, np.float32))
        for name, layers in (("network", network), ("context network", context)):
            self._change(name, network=self.stages[name].state.network._make(layers.arguments))
        for name, (router, pools) in zip([*map(str, HISTORIES), "window"], old._grids, strict=True):
            stage = self.stages[f"macro {name}"]
            if name == "window":
                stage.state.sample[: len(router._sample)] = np.reshape(
                    router._sample, (-1, stage.state.sample.shape[1])
                )
                stage.state.counts[:] = len(router._sample), router._review, router._steps
                stage.state = stage.state._replace(routing=self._routing(stage.state.routing, router))
            else:
                stage.state = self._routing(stage.state, router)
            for learner, pool in zip(("sgd", "adagrad"), pools, strict=False):
                self._pool(f"macro {name} {learner}", pool, router.models)

    def _stacks(self, old: Any) -> None:
        """The stack without MACRO is new, and starts from the weights of the full one."""
        stacks, leader, errors = (
            self.stages["stacks"].state,
            self.stages["leader"].state,
            old._leader._selector,
        )
        stacks.weights[:], stacks.squares[:] = old._stack.arguments[:2]
        stacks.weights[0], stacks.squares[0] = old._steady_stack.arguments[:2]
        self._change("stacks", open=self._open(old._opinions._rows, np.float32))
        leader.errors[:], leader.lead[:] = errors._errors, old._leader._lead
        leader.counts[[LAST_BATCH, LONGEST_SILENCE, FIRST_NEW_ROW]] = (
            old._last_batch,
            old._longest_silence,
            self.rows,
        )
        votes = (
            np.append(_item(errors._predictions, row), _item(old._leader._finalists, row)[::-1])
            for row in self.steps
        )
        self._change("leader", open=open_rows(list(self.steps), votes))
