"""A ticket is the number of a step whose rows came through `predict`. Its rows say whether it is open."""

import numpy as np

from crm.core.arrays import Ints
from crm.live.rows import TICKET, Rows


def open_tickets(rows: Rows) -> Ints:
    """Those with a label missing."""
    return np.unique(rows.step[(rows.origin == TICKET) & ~rows.labelled])


def expired_tickets(rows: Rows, count: int, patience: int) -> Ints:
    """The open ones that `patience` later rows have followed, of the `count` that there have been."""
    tickets = open_tickets(rows)
    last_numbers = rows.number[rows.step.searchsorted(tickets, "right") - 1]
    return tickets[count - last_numbers > patience]
