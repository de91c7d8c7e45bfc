import numpy as np
import pytest

from crm.engine.buffers import OpenRows


@pytest.mark.uncompiled
@pytest.mark.parametrize("seed", range(5))
def test_open_rows_behave_like_a_dict(seed):
    random, store, expected, row = np.random.default_rng(seed), OpenRows.empty(), {}, 0
    for _ in range(300):
        values, rows = random.normal(size=random.integers(4)), random.integers(1, 4)
        store = store.room_for(rows, len(values))
        start = store.end()
        store.values[start : start + len(values)] = values
        for row in row + random.integers(1, 3, rows).cumsum():  # noqa: B020
            store.keep(row, start, start + len(values))
            expected[row] = values.tolist()
        for asked in random.integers(max(0, row - 30), row + 3, 4):
            assert store.values[slice(*store.take(asked))].tolist() == expected.pop(asked, [])
        expected = {one: expected[one] for one in expected if one > row - 60 and random.random() < 0.98}
        store.keep_open(np.array(sorted(expected), np.int64))
        store.tidy()
    assert len(store.entries) < 200
