"""Comparing the summaries of two runs, which may differ only in the time that they took."""

import re
from pathlib import Path


def untimed(path):
    """The file's text without its last column, `seconds`."""
    return re.sub(r",(seconds|[\d.e+-]+)$", "", Path(path).read_text(), flags=re.MULTILINE)
