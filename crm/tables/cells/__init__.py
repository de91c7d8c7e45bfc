"""What the cells of a column mean: numbers, times and missing values, however they are spelled."""
