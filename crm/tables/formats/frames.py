"""A pandas, Polars or Arrow table as a sheet, so that its cells are read as a file's are."""

from typing import Any

import pandas as pd
import pyarrow as pa

from crm.errors import CrmError, NoRows
from crm.tables.cells.sheet import ReadOptions, Sheet, array_of
from crm.tables.formats.typed import typed_sheet

FRAME = "the data frame"  # its name in messages


def read_frame(frame: Any, options: ReadOptions) -> Sheet:
    """The named levels of a pandas index count as columns."""
    if isinstance(frame, pd.DataFrame):
        levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
        names = [str(name) for name in frame.columns]
        table = pa.Table.from_arrays([_from_pandas(column) for _, column in frame.items()], names)
    elif hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "schema"):
        try:
            table = pa.table(frame)
        except pa.ArrowInvalid as error:
            raise CrmError(
                f"A column of the data frame has a type that Arrow lacks. Cast it: {error}"
            ) from None
    else:
        raise CrmError(
            f"Expected a file's path, or a pandas, Polars or Arrow table, and got {type(frame).__name__}."
        )
    sheet = typed_sheet(FRAME, table, options)
    if not sheet.rows:
        raise NoRows("The data frame has no rows.")
    return sheet


def _from_pandas(column: "pd.Series[Any]") -> Any:
    """A period is its start, and an interval its text, as in a file that pandas writes."""
    kind = column.dtype.categories.dtype if isinstance(column.dtype, pd.CategoricalDtype) else column.dtype
    if isinstance(kind, pd.PeriodDtype):
        column = column.astype(kind).dt.start_time
    elif isinstance(kind, pd.IntervalDtype):
        column = column.astype(object).map(str, na_action="ignore")
    try:
        return pa.array(column, from_pandas=True)
    except MemoryError:
        raise
    except (pa.ArrowException, OverflowError):  # values of several types
        return array_of(
            [None if blank else value for value, blank in zip(column, column.isna(), strict=True)]
        )
