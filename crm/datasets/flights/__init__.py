"""US flights: DataExpo 2009, the BTS's monthly files, and New York 2013.

Data goes one way: `columns` → `records` (flights) → `convert` (Parquet) → `streams`. `fetch` drives a
conversion, and `sources` holds what a config names.
"""
