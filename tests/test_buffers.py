import numpy as np
import pytest

from crm.engine.buffers import OpenRows


@pytest.mark.parametrize("seed", range(5))
def test_open_rows_behave_like_a_dict(seed):
    random, store, expected, row, open_row = np.random.default_rng(seed), OpenRows.empty(), {}, 0, 0
    for _ in range(300):
        values, rows = random.normal(size=random.integers(4)), random.integers(1, 4)
        store = store.room_for(rows, len(values))
        start = store.claim(len(values))
        store.values[start : start + len(values)] = values
        for row in row + random.integers(1, 3, rows).cumsum():  # noqa: B020
            store.keep(row, start, start + len(values))
            expected[row] = values.tolist()
        for asked in random.integers(max(open_row, row - 30), row + 3, 4):
            assert store.values[slice(*store.take(asked))].tolist() == expected.pop(asked, [])
        store.tidy(open_row := max(0, row - 60))
    assert len(store.entries) < 200
