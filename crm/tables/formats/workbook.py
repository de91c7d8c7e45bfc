"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections.abc import Collection

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from crm.errors import CrmError, suggest
from crm.tables.cells.sheet import ReadOptions, Sheet, array_of, text_of
from crm.tables.cells.time_names import months_among, times_among
from crm.tables.formats.extent import check_extent
from crm.tables.formats.layout import HEAD, count_names, find_header, without_filler


def read_workbook(name: str, data: bytes, wanted: Collection[str], options: ReadOptions) -> Sheet:
    """The sheet that `options` name, or else the first visible one with most of the `wanted` columns."""
    try:
        if data.startswith(b"PK"):
            check_extent(name, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if options.sheet is not None and options.sheet not in book.sheet_names:
            raise CrmError(
                f"{name} has no sheet {options.sheet!r}. {suggest(options.sheet, book.sheet_names)}"
            )
        titles = book.sheet_names if options.sheet is None else [options.sheet]
        grids = {title: book.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise CrmError(f"{name} is not an Excel workbook: {error}.") from None
    heads = {title: [list(map(text_of, row)) for row in grid[:HEAD]] for title, grid in grids.items()}
    visible = {sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible}

    def fitness(title: str) -> tuple[int, int, bool, bool]:
        times = [len(times_among(row) | months_among(row)) for row in heads[title]] if options.wide else []
        found = max((count_names(row, wanted) for row in heads[title]), default=-1)
        return min(max(times, default=0), 3), found, title in visible, len(heads[title]) > 1

    title = max(grids, key=fitness)
    if title not in visible and options.sheet is None:
        raise CrmError(f"{name}: only the hidden sheet {title!r} has these columns. To read it, set `sheet`.")
    names, top, notes = find_header(name, heads[title], wanted, options)
    if len(grids) > 1:
        notes.append(f"Read the sheet {title!r}, of {len(grids)}. Set `sheet` for another.")
    arrays = [array_of([row[n] for row in grids[title][top:]]) for n in range(len(names))]
    return without_filler(Sheet(name, names, arrays, lambda row: f"row {top + row + 1}", options, notes))
