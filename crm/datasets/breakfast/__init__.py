"""Breakfast Actions: videos of people who prepare food, with a feature vector and a label per frame.

Data goes one way: `annotations` and `features` (arrays) → `convert` → `frames` (Parquet).
`fetch` drives a conversion, and `source` holds what a config names.
"""
