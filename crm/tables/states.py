"""One column of a table as the path of a Markov chain, for `crm bound --estimate`."""

from pathlib import Path

import numpy as np

from crm.core.options import as_list
from crm.errors import CrmError, suggest
from crm.features.columns import category
from crm.tables.cells.sheet import ReadOptions
from crm.tables.features import UNNAMED
from crm.tables.formats.files import read_sheet


def read_states(path: Path, name: str | None, options: ReadOptions) -> tuple[list[str], list[str]]:
    """The states in the column `name`, and notes on the file. A lone column needs no name."""
    sheet = read_sheet(path, as_list(name), options)
    names = [other for other in sheet.columns if options.header is False or not UNNAMED.fullmatch(other)]
    if name is None and len(names) > 1:
        raise CrmError(f"Name a column of {path} with `column`. {suggest('', names)}")
    column = sheet[name or next(iter(names or sheet.columns))]
    codes, texts = column.distinct
    gaps = np.array([text.lower() in sheet.missing - {"none"} for text in texts])
    column.refuse(
        gaps[codes], "is no state, and a chain cannot be estimated across a gap. Mend it, or cut the file"
    )
    states = [category(text) for text in texts]
    return [states[code] for code in codes], sheet.notes
