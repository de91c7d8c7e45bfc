"""`auto`: experts on a row's features and on history, and the mixes that weigh them. See `experts.py`."""
