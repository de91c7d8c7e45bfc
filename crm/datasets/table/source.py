"""The source `table`."""

from pathlib import Path

from crm.datasets.source import Dataset
from crm.datasets.table.keys import TableKeys


class TableSource(TableKeys):
    """A file with one row per observation."""

    def open(self, data_dir: Path) -> Dataset:
        from crm.datasets.table.streams import open_table

        return open_table(self)
