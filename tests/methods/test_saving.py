"""An engine's arrays: restoring all of them, carrying some over to a changed method, and dropping rows."""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from generated import EVERY_METHOD, NUMBER_METHODS, blocks, learners_for, method_id, numbers, stream

from crm.engine.assembly import Assembly, Feature
from crm.engine.buffers import NEVER
from crm.engine.stages import Stage, stepping
from crm.learners import Sgd
from crm.methods import Auto, Macro, Single
from crm.methods.auto.experts import ClassBuilder
from crm.methods.base import Setting
from crm.methods.engine import Engine
from crm.migrations.format2_arrays import upgraded

GRID = Macro(distance="label-share", thresholds=[0.02, 0.2], select="ftl")
DATA = stream(0, steps=200)
BLOCKS = list(blocks(DATA, "delayed", 40))
BEFORE, AFTER = BLOCKS[:8], BLOCKS[8:]


@stepping
class FirstSquared(NamedTuple):
    feature: int

    def predict(self, block, step, work):
        for row in block.predicted(step):
            work.features[row, self.feature] = block.x[row, 0] ** 2


class WithSquare(ClassBuilder):
    def features(self):
        super().features()
        feature = self.assembly.new_features([Feature("column 0, squared", "square", 0)])
        self.assembly.add("square", Stage(FirstSquared(feature), in_python=True))


class LaterAuto(Auto):
    def builder(self, setting, assembly):
        return WithSquare(setting.shape, assembly)


class Leader:
    """A plug-in rule."""

    def __init__(self, instances):
        pass

    def learn(self, losses):
        pass

    def choose(self):
        return 0


def engine_of(method, learners=(), data=DATA):
    return Engine(method, Setting(data.shape, learners or [Sgd()]))


def answers(engine, some_blocks):
    """`auto` tames a block's labels in place, so it gets copies."""
    pieces = (piece for block in deepcopy(some_blocks) for piece in engine.outcomes(block))
    return np.concatenate([piece[-1].answers for piece in pieces])


def trained(method, learners=(), some_blocks=BEFORE):
    answers(engine := engine_of(method, learners), some_blocks)
    return engine


def equal(first, second):
    return first.keys() == second.keys() and all(
        first[name].tobytes() == second[name].tobytes() for name in first
    )


def of_stages(arrays, stages):
    return {name: array for name, array in arrays.items() if name.partition("/")[0] in stages}


def without_layouts(arrays):
    return {name: array for name, array in arrays.items() if not name.endswith("/layout")}


def test_a_stage_saves_what_it_reads():
    arrays = engine_of(GRID).arrays()
    assert arrays["learner sgd/layout"].tolist() == ["version: 1", "tied to: router"]
    assert arrays["selector ftl for sgd/layout"].tolist() == [
        "version: 1",
        "expert: sgd with thresholds 0.02",
        "expert: sgd with thresholds 0.2",
    ]
    lines = engine_of(Auto()).arrays()["trees/layout"].tolist()
    assert {"feature: latest label", "feature: column 2", "expert: regression"} < set(lines)


@pytest.mark.parametrize("method", [GRID, Single(), Single(rates=[0.1, 1])])
def test_a_learner_is_found_wherever_it_stands_in_the_list(method):
    slow, fast = Sgd(rate=0.01), Sgd(rate=1)
    before, after = trained(method, [slow, fast]), engine_of(method, [fast, slow])
    assert after.carry_over(before.arrays()) == []
    np.testing.assert_array_equal(answers(after, AFTER), answers(trained(method, [slow]), AFTER))


def test_a_name_cannot_be_used_twice():
    assembly = Assembly()
    for add in (
        lambda: assembly.add("a", Stage(None, in_python=True)),
        lambda: assembly.new_experts("a"),
        lambda: assembly.new_features([Feature("a", "")]),
    ):
        add()
        with pytest.raises(ValueError, match="'a' is taken"):
            add()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda arrays: arrays.pop("selector ftl for sgd/losses"),
        lambda arrays: arrays.update({"selector ftl for sgd/losses": np.zeros(3)}),
        lambda arrays: arrays.update({"selector ftl for sgd/layout": np.array(["version: 2"])}),
        lambda arrays: arrays.update({"router/more": np.zeros(1)}),
        lambda arrays: arrays.update({"inputs/open/entries": arrays["inputs/open/entries"] - [0, 0, 1]}),
    ],
    ids=["missing", "reshaped", "other layout", "left over", "shorter notes"],
)
def test_restoring_takes_all_arrays_or_none(spoil):
    arrays, engine = trained(GRID).arrays(), trained(GRID, some_blocks=BEFORE[:2])
    before = {name: array.copy() for name, array in engine.arrays().items()}
    spoil(spoiled := dict(arrays))
    with pytest.raises((KeyError, ValueError)):
        engine.restore(spoiled)
    assert equal(engine.arrays(), before)
    engine.restore(without_layouts(arrays))
    assert equal(engine.arrays(), arrays)


def test_an_auto_with_one_more_feature_keeps_all_that_does_not_read_it():
    old, new = trained(Auto()), engine_of(LaterAuto())
    with pytest.raises(ValueError, match="another layout"):
        new.restore(old.arrays())
    for block in BEFORE[3:]:  # a replay of the latest rows, which lacks the labels of earlier ones
        known = block.batch_rows >= BEFORE[3].rows[BEFORE[3].rows != NEVER][0]
        labels = {name: getattr(block, name)[known] for name in ("batch_rows", "batch_y", "batch_x")}
        answers(new, [block._replace(batch_edges=np.append(0, known.cumsum())[block.batch_edges], **labels)])
    replayed = new.arrays()

    others = new.carry_over(old.arrays())

    assert {"regression", "trees", "regression on errors", "blend mix"} <= set(others)
    assert not {"inputs", "network", "seasons", "macro 5 sgd"} & set(others)
    carried = new.assembly.stages.keys() - {*others, "square"}
    assert equal(of_stages(new.arrays(), carried), of_stages(old.arrays(), carried))
    assert equal(of_stages(new.arrays(), others), of_stages(replayed, others))
    assert not equal(of_stages(replayed, carried), of_stages(old.arrays(), carried))
    assert abs(answers(new, AFTER) - answers(old, AFTER)).mean() < 0.03


def test_without_a_layout_only_a_stage_that_reads_nothing_is_carried():
    engine = engine_of(Auto())
    others = engine.carry_over(without_layouts(trained(Auto()).arrays()))
    assert {"stacks", "trees", "blend mix", "regimes of rows", "router on rows"} < set(others)
    assert not {"inputs", "network", "seasons", "macro 5", "macro 5 sgd"} & set(others)
    assert np.isfinite(answers(engine, AFTER)).all()


@pytest.mark.parametrize("changed", ["router", "learner sgd"])
def test_a_pool_and_its_router_are_carried_together_or_not_at_all(changed):
    arrays = trained(GRID).arrays() | {f"{changed}/layout": np.array(["version: 0"])}
    assert engine_of(GRID).carry_over(arrays) == ["router", "learner sgd", "selector ftl for sgd"]


@pytest.mark.parametrize(
    ("method", "data"),
    [
        *(pytest.param(method, stream(1, steps=40), id=method_id(method)) for method in EVERY_METHOD),
        *(pytest.param(method, numbers(1, steps=40), id=method_id(method)) for method in NUMBER_METHODS),
        pytest.param(
            GRID.model_copy(update={"select": [f"{__name__}.Leader"]}), stream(1, steps=40), id="rule"
        ),
    ],
)
def test_dropping_rows_leaves_what_never_noting_them_would_have(method, data):
    late = np.arange(len(data.y)) % 3 == 0
    data = replace(data, known_at=np.where(late, np.datetime64("NaT"), data.known_at))
    learners, rows = method.usable(learners_for(method), data.shape.target), np.arange(len(data.y))
    dropping, sparing = (engine_of(method, learners, data) for _ in range(2))
    kept = (data.due("delayed") < data.steps) | (rows % 2 == 0)
    list(dropping.run(data, "delayed", open_from=0))
    (block,) = blocks(data, "delayed")
    answers(sparing, [block._replace(rows=np.where(kept, rows, NEVER))])
    assert not equal(dropping.arrays(), sparing.arrays())
    dropping.keep_open(rows[kept])
    noted = [name for name in sparing.arrays() if name.endswith(("/entries", "/used"))]
    assert equal(
        *({name: arrays[name] for name in noted} for arrays in (dropping.arrays(), sparing.arrays()))
    )


def test_format_2_numbered_the_rates_of_a_single_model():
    names = {
        "learner 0 0.1/moments": "learner sgd at rate 0.1/moments",
        "selector 0/losses": "selector ftl for sgd/losses",
    }
    found = upgraded(dict.fromkeys(names, np.zeros(0)), {"single": {"rates": [0.1]}}, {"sgd": {"rate": 0.05}})
    assert list(found) == list(names.values())
    assert found.keys() < engine_of(Single(rates=[0.1])).arrays().keys()
