"""From a file in any format, or a data frame, to a sheet of named columns."""
