"""The source `table`."""

from pathlib import Path

from crm.core.targets import Numbers, Target
from crm.datasets.source import Dataset
from crm.datasets.table.keys import TableKeys


class TableSource(TableKeys):
    """A file with one row per observation."""

    @property
    def predicts(self) -> Target:
        return Numbers(self.loss == "squared") if self.target == "number" else super().predicts

    def open(self, data_dir: Path) -> Dataset:
        from crm.datasets.table.streams import open_table

        return open_table(self)
