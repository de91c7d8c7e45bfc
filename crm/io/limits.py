"""How much a small file may stand for. Beyond that it is refused, before it takes the memory."""

from collections.abc import Iterator
from contextlib import contextmanager

from crm.errors import CrmError

MB = 10**6
ALWAYS = 100 * MB  # that any file may unpack to
RATIO = 100  # beyond that, times its own size. Real tables shrink to between a third and a thirtieth
CELL = 2  # the least bytes that a cell counts as, which is what it takes in a CSV file


def check_size(name: str, packed: int, unpacked: int) -> None:
    """Refuse the file `name`, of which `packed` bytes stand for `unpacked` ones."""
    if unpacked > max(ALWAYS, RATIO * packed):
        raise CrmError(
            f"{name} unpacks to more than {shown_size(max(ALWAYS, RATIO * packed))}, and the limit is "
            f"{RATIO} times a file's size. If it really holds such a table, give that as a plain CSV file."
        )


@contextmanager
def holding(name: object) -> Iterator[None]:
    """If memory runs out in the block, note on the error that it was for the file `name`."""
    try:
        yield
    except MemoryError as error:
        error.add_note(str(name))
        raise


def shown_size(size: int) -> str:
    """
    >>> shown_size(250 * MB), shown_size(4321 * MB)
    ('250 MB', '4.3 GB')
    """
    return f"{size / (1000 * MB):,.1f} GB" if size >= 1000 * MB else f"{size / MB:.0f} MB"
