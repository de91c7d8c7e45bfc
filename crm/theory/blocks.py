"""Section 2's two ways to take nearly independent parts from a sample. Positions count from 0."""

from collections.abc import Sequence

import numpy as np

from crm.core.arrays import Ints
from crm.errors import CrmError
from crm.theory.checks import whole


def check_blocks(sizes: Sequence[int]) -> None:
    if len(sizes) == 0 or len(sizes) % 2:
        raise CrmError(f"There must be an even number of blocks, and there are {len(sizes)}.")
    for size in sizes:
        whole("size of a block", size)


def independent_blocks(sizes: Sequence[int]) -> tuple[list[range], list[range]]:
    """The odd blocks and the even ones.

    Args:
        sizes: of the blocks in their order; an even number of them.

    >>> independent_blocks([2, 1, 2, 3])
    ([range(0, 2), range(3, 5)], [range(2, 3), range(5, 8)])
    """
    check_blocks(sizes)
    blocks = [range(end - size, end) for size, end in zip(sizes, np.cumsum(sizes).tolist(), strict=True)]
    return blocks[::2], blocks[1::2]


def sub_samples(samples: int, spacing: int) -> Ints:
    """A row for each sub-sample: every a-th point, as in Lemma 9's proof. The oldest are left over.

    Args:
        samples: T, the number of points.
        spacing: a, which is also the number of sub-samples.

    >>> sub_samples(7, 3).tolist()
    [[1, 4], [2, 5], [3, 6]]
    """
    whole("spacing", spacing, samples)
    return np.arange(samples % spacing, samples).reshape(-1, spacing).T
