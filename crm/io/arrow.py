"""Columns between Arrow and NumPy, where a null is NaN or NaT.

Arrow's own `to_numpy` and `array` import pandas on first use. That takes half a second, and a Ctrl-C that
arrives meanwhile is lost.
"""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_numpy(column: pa.ChunkedArray | pa.Array, dtype: str) -> NDArray[Any]:
    """The column as `dtype`, which must be of floats or times if there are nulls.

    >>> to_numpy(pa.array([1, None, 3]), "f8")
    array([ 1., nan,  3.])
    """
    array = pa.concat_arrays(getattr(column, "chunks", [column])).cast(pa.from_numpy_dtype(np.dtype(dtype)))
    valid, data = array.buffers()
    values = np.frombuffer(data or b"", dtype, len(array)).copy()
    if array.null_count:
        present = np.unpackbits(np.frombuffer(valid, np.uint8), count=len(array), bitorder="little")
        values[present == 0] = None
    return values


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """Numbers or times as an Arrow array.

    >>> to_arrow(np.array([1, np.nan, 3])).to_pylist()
    [1.0, None, 3.0]
    """
    valid = np.packbits(~np.isnan(values), bitorder="little")
    buffers = [pa.py_buffer(valid), pa.py_buffer(values.tobytes())]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
