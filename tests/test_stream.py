from dataclasses import replace

import numpy as np
import plain
import pytest
from generated import FEEDBACKS, blocks, stream

from crm.streams.stream import steps_by_time


@pytest.mark.parametrize("feedback", FEEDBACKS)
@pytest.mark.parametrize("size", [1000, 30, 1])
def test_blocks_reveal_each_label_when_it_is_due(feedback, size):
    data, revealed = stream(0), []
    for block in blocks(data, feedback, size):
        revealed += [rows.tolist() for rows in np.split(block.batch_rows, block.batch_edges[1:-1])]
        assert block.batch_y.tolist() == data.y[block.batch_rows].tolist()
    assert revealed == plain.batches(data, feedback)


def test_slots_are_counted_from_1970_before_it_too():
    times = np.array(
        ["1969-12-31T23:50", "1969-12-31T23:55", "1970-01-01T00:06", "1970-01-01T00:07"], "M8[us]"
    )
    edges, starts = steps_by_time(times, np.timedelta64(7, "m"))
    assert edges.tolist() == [0, 1, 2, 3, 4]
    assert starts.astype("M8[m]").astype(int).tolist() == [-14, -7, 0, 7]


def test_the_digest_follows_the_content_and_not_the_name():
    data = stream(0)
    changes = [{"x": data.x + 1e-9}, {"y": 1 - data.y}, {"known_at": None}, {"classes": ["a", "b"]}]
    assert len({data.digest, *(replace(data, **change).digest for change in changes)}) == 5
    assert replace(data, name="other").digest == data.digest
