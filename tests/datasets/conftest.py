import pandas as pd
import pytest

from crm.datasets import TableSource
from crm.tables.table import open_sheet, read_table, table_of


@pytest.fixture
def table(tmp_path):
    """Save text or columns, and read them with the label `y`; with `like`, as that table's model would."""

    def read(content=None, name="t.csv", like=None, **keys):
        if content is not None:
            text = content if isinstance(content, str) else pd.DataFrame(content).to_csv(index=False)
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, "utf-8")
        source = TableSource(**{"path": tmp_path / name, "label": "y"} | keys)
        if like is None:
            return read_table(source.path, source)
        source = source.model_copy(update=like.implied)
        sheet = open_sheet(
            source.path, source.model_copy(update={"features": list(like.kinds)}), like.habits, True
        )
        return table_of(sheet, source, like.name, like.kinds)

    return read
